// Scalars that live across yields, in loops that are left in every way.
#include "support.h"

Generator fibonacci(int count) {
  long a = 0, b = 1;
  for (int i = 0; i < count; i++) {
    if (i == 3) continue;
    co_yield a;
    long next = a + b;
    a = b, b = next;
    if (b > 100) break;
  }
  do co_yield count; while (--count > 18);
}

int main() {
  fibonacci(20).print();
  fibonacci(0).print();
  return 0;
}
