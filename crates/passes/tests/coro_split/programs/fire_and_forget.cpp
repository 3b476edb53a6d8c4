// Coroutines that free their own frame, in the ramp or later.
#include "support.h"

struct Detached {
  struct promise_type {
    Noisy witness{9};
    Detached get_return_object() { return {77}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  long ticket;
};
Detached launch(int pauses) {
  Noisy local(pauses);
  while (pauses--) say("woke", co_await Park{pauses});
}

int main() {
  say("ticket", launch(0).ticket);
  say("ticket", launch(2).ticket);
  drain();
  return 0;
}
