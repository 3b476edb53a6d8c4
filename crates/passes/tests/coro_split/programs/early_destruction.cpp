// Destruction at each suspend point runs exactly the destructors that are due.
#include "support.h"

Generator scopes(Noisy argument) {
  Noisy first(1);
  co_yield 1;
  for (int i = 0; i < 2; i++) {
    Noisy many[2] = {10 + i, 20 + i};
    co_yield Noisy(30).id;
  }
  Noisy last(4);
  co_yield argument.id;
}

int main() {
  for (int steps = 0; steps < 6; steps++) {
    Generator generator = scopes(0);
    for (int i = 0; i < steps; i++) generator.step();
    say("destroying", steps);
  }
  return 0;
}
