// A million transfers, which overflow the stack unless each is a tail call.
#include "support.h"

Task identity(long value) { co_return value; }
Task add_up(long count) {
  long sum = 0;
  for (long i = 0; i < count; i++) sum += co_await identity(i);
  co_return sum;
}

int main() {
  add_up(1000000).print();
  return 0;
}
