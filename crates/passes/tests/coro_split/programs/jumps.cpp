// Gotos and switches that bypass declarations, which then have no lifetime markers.
#include "support.h"

Generator maze(int state) {
  if (state == 2) goto inside;
  long bypassed;
again:
  bypassed = state * 7;
  co_yield 1;
  co_yield bypassed;
inside:
  switch (state++) {
    int shared;
  case 0:
    shared = 11;
    co_yield 2;
    co_yield shared;
    goto again;
  case 2: {
    Noisy scoped(state);
    co_yield 3;
    if (state < 4) goto again;
  }
    [[fallthrough]];
  default:
    shared = state;
    co_yield shared;
  }
}

int main() {
  for (int state = 0; state < 3; state++) maze(state).print();
  return 0;
}
