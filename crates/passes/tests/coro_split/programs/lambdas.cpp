// Lambdas that are coroutines, and lambdas that refer to a coroutine's locals.
#include "support.h"

int main() {
  long shared = 5;
  auto counter = [&shared, own = 10L](auto step) mutable -> Generator {
    long local = 0;
    auto bump = [&] { local += step, own++, shared++; };
    while (local < 3 * step) {
      bump();
      co_yield local + own + shared;
    }
  };
  counter(2).print();
  counter(3L).print();
  say("shared", shared);
  return 0;
}
