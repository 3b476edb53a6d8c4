// Values of many types that are in mid-computation at a suspend.
#include "support.h"

typedef int Lanes __attribute__((vector_size(16)));
struct Bits { unsigned low : 3, high : 9; };
struct Point { int x, y; };
template <class T> OPAQUE T opaque(T value) { return value; }
Task mixed() {
  double real = opaque(1.5) * co_await Park{4};
  long double wide = opaque(2.5L) * co_await Park{2};
  Lanes lanes = opaque(Lanes{1, 2, 3, 4}) * (int)co_await Park{3};
  _Complex double complex = opaque<_Complex double>(2.0) + (double)co_await Park{1};
  bool same = opaque(true) == (co_await Park{1} > 0);
  Bits bits{5, 300};
  auto [x, y] = Point{6, 7};
  bits.high += co_await Park{x};
  co_return real + wide + lanes[3] + __real__ complex + same + bits.low + bits.high + y;
}

int main() {
  mixed().print();
  return 0;
}
