// Aborts in `book`. In the backtrace, `net` is optimised out in `price`, although a breakpoint on
// its line finds it. `count` is needed after the call, so it is there.
#include <stdlib.h>
volatile long unit_price = 30, amount = 4;

__attribute__((noinline)) void book(long cents) {
  if (cents > 10)
    abort();
}

static void check(long cents) { book(cents); }

__attribute__((noinline)) long price(long unit) {
  long count = amount, net = unit * unit_price;
  check(net * net);
  return count;
}

int main(void) { return price(unit_price) != 4; }
