// An await_suspend that resumes or destroys the coroutine before it returns.
#include "support.h"

struct Immediately : std::suspend_always {
  long tag;
  void await_suspend(Handle self) {
    long copy = tag;
    self.resume();
    say("back in await_suspend", copy);
  }
};
struct Vanish : std::suspend_always {
  void await_suspend(Handle self) { self.destroy(); }
};
struct Loose {
  struct promise_type : Lazy {
    Loose get_return_object() { return {5}; }
    std::suspend_never initial_suspend() { return {}; }
    void return_void() {}
  };
  long ticket;
};
Loose nest(long depth) {
  Noisy local(depth);
  for (long i = 0; i < depth; i++) co_await Immediately{{}, i};
  co_await Vanish{};
}

int main() {
  say("ticket", nest(0).ticket + nest(3).ticket);
  return 0;
}
