// Temporaries that exist on one arm of an expression only.
#include "support.h"

long sum(const Noisy &a, long b, Noisy c) { return a.id + b + c.id; }
Task conditional(int choice) {
  long a = choice & 1 ? Noisy(1).id + co_await Park{10} : 0;
  bool b = choice & 2 && co_await Park{Noisy(2).id};
  const Noisy &extended = choice ? Noisy(3) : Noisy(4);
  long c = sum(Noisy(5), co_await Park{6}, Noisy(7));
  struct { Noisy first; long second; } pair{8, co_await Park{9}};
  co_return a + b + c + extended.id + pair.second;
}

int main() {
  for (int choice = 0; choice < 4; choice++)
    for (int steps = 1; steps < 6; steps += 2) conditional(choice).print(steps);
  return 0;
}
