// The three forms of await_suspend, from the ramp and from a clone.
#include "support.h"

struct Maybe : std::suspend_always {
  bool suspends;
  bool await_suspend(Handle) { say("asked", suspends); return suspends; }
};
struct Onward : std::suspend_always {
  Handle next;
  Handle await_suspend(Handle self) { return next ? next : self; }
};
struct Eager : Lazy {
  With<Eager> get_return_object() { return {*this}; }
  std::suspend_never initial_suspend() { return {}; }
  void return_void() {}
};
Generator bystander() { for (long i = 0;; i++) { say("bystander", i); co_yield i; } }
With<Eager> forms(Handle other, long tag) {
  for (int round = 0; round < 2; round++) {
    co_await Maybe{{}, false};
    co_await Onward{{}, other};
    co_await Onward{{}, nullptr};
    co_await Maybe{{}, true};
    co_await std::suspend_always{};
    say("round", tag + round);
  }
}

int main() {
  Generator other = bystander();
  forms(other.handle, 40).finish();
  return 0;
}
