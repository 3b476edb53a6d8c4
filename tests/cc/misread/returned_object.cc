// `out` is "ab". Its address is spilled, and LLVM describes it by its first word.
#include <cstdlib>
#include <string>
volatile long sink;
__attribute__((noinline)) void eat(long a, long b, long c, long d, long e, long f) { sink = a + b + c + d + e + f; if (sink > 20) abort(); }
__attribute__((noinline)) std::string build(long a, long b, long c, long d, long e, long f, long n) {
  std::string out = "ab";
  for (long i = 0; i < n; i++) {
    eat(a, b, c, d, e, f + i);
    eat(f, e, d, c, b, a + i);
  }
  out += 'c';
  return out;
}
int main(int argc, char **) { return build(argc, argc + 1, argc + 2, argc + 3, argc + 4, argc + 4, argc + 5).size(); }
