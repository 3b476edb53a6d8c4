// Parameters in registers, in memory, by reference and with constructors.
#include "support.h"

struct Small { int a; char b; };
struct Split { long a; double b; };
struct Large { long words[9]; };
struct Empty {};
Generator receive(Small small, Split split, Large large, Empty, Noisy noisy, long &out, float real, bool flag, __int128 huge) {
  co_yield small.a + small.b;
  large.words[small.a] += split.a;
  co_yield large.words[small.a] + large.words[8];
  out = noisy.id;
  co_yield (long)(split.b * real) + flag + (long)(huge >> 70);
}
OPAQUE Generator start(long &out) {
  return receive({2, 3}, {4, 5.5}, {{1, 2, 3, 4, 5, 6, 7, 8, 9}}, {}, 6, out, 2.0f, true, (__int128)3 << 70);
}

int main() {
  long out = 0;
  start(out).print();
  say("out", out);
  return 0;
}
