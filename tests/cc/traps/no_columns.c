// Without columns, the test and the step of a `for` have one position. No value may be an iteration ahead.
volatile long s; volatile double sd;
__attribute__((noinline)) void sink(long v){ s = v; }
struct P { int x, y; unsigned f:3, g:9; };
static long helper(long a, long b) {
  long t = a * 5 - b;
  sink(t);
  return t ^ b;
}
__attribute__((noinline)) long walk(const struct P *p, int n, long k) {
  long sum = 0;
  for (int i = 0; i < n; i++) {
    int x = p[i].x; int y = p[i].y; x += y; y -= x;
    unsigned g = p[i].g;
    long h = helper(x, k);
    switch (g % 5) { case 0: sum += h; break; case 1: sum -= y; break; case 2: sum ^= 7; sink(2); break; case 3: sink(g); break; default: sum += 2; }
    sink(sum);
  }
  sink(0);
  return sum;
}
int main(int c, char **v) {
  struct P p[7];
  for (int i = 0; i < 7; i++) p[i] = (struct P){ i * 3 + c, 100 - i, i, i * 37 + c };
  long r = walk(p, 6 + c, 11 * c);
  sink(r);
  return 0;
}
