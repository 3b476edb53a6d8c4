// Unwinding, unions, bit-fields, vectors and structs by value. It includes no header, so that it
// compiles for any target.
extern "C" int printf(const char *, ...);

struct Point { float x, y; };
struct Padded { char tag; long double weight; short parts[3]; };
struct Flags { unsigned low : 3; int middle : 9; bool high; };
union Pun { double real; unsigned long long whole; unsigned char bytes[8]; };
typedef int Quad __attribute__((vector_size(16)));

struct Guard {
  int &count, step;
  ~Guard() { count += step; }
};

struct Shape {
  virtual Point corner(int) const = 0;
  int sides = 4;
};

struct Box : Shape {
  Point size;
  Point corner(int index) const override {
    if (index >= sides) throw index;
    Point result{};
    if (index & 1) result.x = size.x;
    if (index & 2) result.y = size.y;
    return result;
  }
};

template <class F> static int repeat(int times, F body) {
  int sum = 0;
  for (int i = 0; i < times; i++) sum += body(i);
  return sum;
}

static Padded heavier(Padded from, int by) {
  Padded to = from;
  to.weight += by;
  to.parts[1] = to.parts[0] + by;
  return to;
}

static int walk(const Shape &shape, int limit) {
  int cleaned = 0, reached = 0;
  Point total{0, 0};
  try {
    for (int i = 0; i < limit; i++) {
      Guard guard{cleaned, i};
      reached = i;
      auto [x, y] = shape.corner(i);
      total.x += x, total.y += y;
    }
  } catch (int index) {
    reached += 100 * index;
  } catch (...) {
    reached = -1;
  }
  return reached + cleaned + int(total.x * total.y);
}

static int classify(int n) {
  Flags flags{1, -7, false};
  switch (n % 4) {
    int unreached;
  case 0: flags.low = n; unreached = 2; flags.middle += unreached; break;
  case 1: break;
  case 2: flags.high = true; goto done;
  default: flags.middle = n;
  }
  flags.low++;
done:
  auto [low, middle, high] = flags;
  return low + middle + high;
}

int main() {
  Box box;
  box.size = {1.5f, 4};
  printf("%d %d\n", walk(box, 3), walk(box, 9));
  printf("%d\n", repeat(9, [&](int i) { return classify(i) * box.sides; }));
  Padded padded = heavier({'p', 0.25L, {1, 2, 3}}, 4);
  printf("%c %Lf %d %d\n", padded.tag, padded.weight, padded.parts[1], padded.parts[2]);
  Pun pun{2.5};
  pun.bytes[1] = 0x42;
  Quad quad = {1, 2, 3, 4};
  ((int *)&quad)[2] = pun.bytes[6];
  quad += quad;
  volatile Point seen = {3, 4};
  _Complex float turn = seen.x;
  turn *= turn;
  printf("%llx %d %f\n", pun.whole, quad[2], __real__ turn + seen.y);
}
