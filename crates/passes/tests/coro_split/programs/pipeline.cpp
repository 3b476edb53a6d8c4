// Generators that own and drive other generators.
#include "support.h"

Generator count_from(long first) { for (;;) co_yield first++; }
Generator without_multiples(Generator source, long factor) {
  while (source.step())
    if (source.value() % factor) co_yield source.value();
}
Generator primes(Generator source, int left) {
  if (!left || !source.step()) co_return;
  long prime = source.value();
  co_yield prime;
  Generator rest = primes(without_multiples(static_cast<Generator &&>(source), prime), left - 1);
  while (rest.step()) co_yield rest.value();
}

int main() {
  primes(count_from(2), 8).print();
  return 0;
}
