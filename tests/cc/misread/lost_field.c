// `r` is {2, 3}. The code never loads `r.length`, which lldb must not show as 0.
volatile long s;
struct span { long start, length; };
__attribute__((noinline)) long f(const long *p, long b) {
  struct span r = { p[0], p[1] };
  long k = p[0] * 3 + b;
  s = k;
  s = b; // STOP
  return b;
}
int main(int c, char **v) { long p[2] = {c + 1, c + 2}; f(p, 4); return 0; }
