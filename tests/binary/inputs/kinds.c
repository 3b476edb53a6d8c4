volatile long seen;
__attribute__((noinline)) void note(long v) { __asm__ volatile("" : : "r"(v) : "memory"); }

enum color { RED, GREEN = 5, BLUE = -2 };
struct point { short x; long y; };
struct flags { unsigned low : 3; int high : 7; char tag; };

static inline long scale(long by, struct point at) {
  long product = by * at.y;
  note(product); // INLINED
  return product + at.x;
}

__attribute__((noinline)) long forgets(long gone, long kept) {
  note(gone);
  note(kept); // ENTRY
  return kept;
}

__attribute__((noinline)) double mix(int n, float ratio, double *out) {
  double tiny = n * 1e-9;
  enum color color = n > 2 ? BLUE : GREEN;
  struct flags flags = {n, -n, 'a' + n};
  int grid[2][2] = {{n, n + 1}, {n + 2, n + 3}};
  struct point at = {n, n * 10};
  _Bool odd = n & 1;
  note((long)&flags + (long)grid); // KINDS
  *out = scale(n + 4, at) + color + odd;
  return tiny + ratio;
}

volatile int input = 3;
int main(void) {
  static double out = 0.25;
  mix(input, 1.1f, &out);
  return forgets(41, input) != 3;
}
