// A return object that is converted after the frame has gone.
#include "support.h"

struct Optional {
  struct Pending {
    long value = -1;
    Pending(Pending *&link) { link = this; }
    Pending(Pending &&) = delete;
  };
  struct promise_type {
    Pending *pending;
    Pending get_return_object() { return {pending}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_value(long value) { pending->value = value; }
    void unhandled_exception() {}
  };
  long value;
  Optional(long value) : value(value) {}
  Optional(Pending &&pending) : value(pending.value) {}
  bool await_ready() { return value >= 0; }
  void await_suspend(Handle self) { self.destroy(); }
  long await_resume() { return value; }
};
Optional add(Optional a, Optional b) {
  Noisy local(a.value);
  co_return co_await a + co_await b;
}

int main() {
  say("sum", add(3, 4).value);
  say("sum", add(3, -1).value);
  return 0;
}
