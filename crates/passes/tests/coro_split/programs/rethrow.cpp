// An exception that leaves a clone puts the coroutine at its final suspend.
#include "support.h"

Generator brittle(Noisy argument) {
  Noisy local(2);
  co_yield 1;
  co_yield fail_if(true, argument.id);
}

int main() {
  Generator generator = brittle(1);
  try {
    generator.print();
  } catch (Failure failure) {
    say("caught", failure.code);
  }
  say("done", generator.handle.done());
  return 0;
}
