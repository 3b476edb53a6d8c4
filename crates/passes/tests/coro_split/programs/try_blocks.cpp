// Suspends inside try blocks, and exceptions that pass between tasks.
#include "support.h"

Task risky(long code) { co_return fail_if(co_await Park{code} % 2, code); }
Task careful() {
  long total = 0;
  for (long code = 1; code < 6; code++) {
    try {
      Noisy outer(code);
      try {
        total += co_await risky(code);
      } catch (Failure &failure) {
        if (failure.code == 3) throw;
        total += 100;
      }
      co_await Park{};
    } catch (...) {
      total *= 2;
    }
  }
  co_return total + co_await risky(total | 1);
}

int main() {
  careful().print();
  return 0;
}
