// Has what makes locations hard: spills, loops, pushed arguments, realigned and dynamic frames,
// fragments, floats and inlining. It needs no header, so it compiles for any target.
struct pair { long low, high; };

long opaque(long);
long many(long, long, long, long, long, long, long, long, long, long);
void fill(void *, long);
double scale(double);

static inline long mix(long seed, int round) {
  long spread = seed * 31 + round;
  return spread ^ opaque(spread);
}

long pressure(long a, long b, int count, unsigned char tag) {
  long c = opaque(a), d = opaque(b), e = opaque(c), f = opaque(d), g = opaque(e), h = opaque(f);
  long i = opaque(g), j = opaque(h), k = opaque(i), l = opaque(j), m = opaque(k), n = opaque(l);
  for (int round = 0; round < count; round++) {
    long older = c;
    c = d + mix(e, round);
    d = older;
    if (c & tag)
      e = many(a, b, c, d, e, f, g, h, i, j);
    else
      k = mix(k, round) + l;
  }
  return many(a, b, c, d, e, f, g, h, i, j) + k + l + m + n;
}

long in_memory(int n) {
  int first = n;
  struct pair second = {1, 2};
  char third[400];
  char *cursor = third + 8;
  fill(&first, 4);
  fill(&second, 16);
  fill(cursor, n);
  second.high += first;
  fill(&second, 16);
  return second.low;
}

long realigned(long a, long b, long c, long d, long e, long f, long g, long h, long i, long j) {
  _Alignas(64) long block[16];
  long *middle = &block[8];
  fill(block, a);
  long sum = many(a, b, c, d, e, f, g, h, i, j);
  fill(middle, sum);
  return sum + a + b + c + d + e + f + g + h + i + j;
}

long dynamic(int n, long seed) {
  _Alignas(32) long fixed[40];
  long *start = fixed;
  long varying[n];
  fill(start, seed);
  for (int index = 0; index < n; index++)
    varying[index] = mix(fixed[index & 31], index);
  fill(varying, seed);
  return varying[0] + seed;
}

double reals(double x, float y, struct pair range) {
  double total = scale(x);
  for (; range.low < range.high; range.low++)
    total += scale(y) * x;
  return total;
}

long shared_slot(int which) {
  if (which) {
    long left[8];
    fill(left, 1);
    return left[3];
  }
  long right[8];
  fill(right, 2);
  return right[5];
}
