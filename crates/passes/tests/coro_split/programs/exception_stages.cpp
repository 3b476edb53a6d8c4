// An exception at each stage of a coroutine's life.
#include "support.h"

int failing;
void stage(int number) { fail_if(number == failing, number); }
struct Step {
  int first;
  Noisy witness{first};
  bool await_ready() { stage(first); return false; }
  void await_suspend(Handle) { stage(first + 1); }
  void await_resume() { stage(first + 2); }
};
struct Argument {
  Noisy witness{50};
  Argument() = default;
  Argument(Argument &&) { stage(1); }
};
struct Promise : Lazy {
  Noisy witness{60};
  static void *operator new(size_t size) { stage(0); return malloc(size); }
  static void operator delete(void *frame) { free(frame); }
  Promise() { stage(2); }
  struct Result {
    using promise_type = Promise;
    Handle handle;
  };
  Result get_return_object() { stage(3); return {std::coroutine_handle<Promise>::from_promise(*this)}; }
  Step initial_suspend() { stage(4); return {5}; }
  void return_void() { stage(12); }
  void unhandled_exception() { say("unhandled"); }
};
Promise::Result staged(Argument) {
  Noisy local(70);
  stage(8);
  co_await Step{9};
}

int main() {
  for (failing = 0; failing < 14; failing++) {
    try {
      Handle handle = staged({}).handle;
      while (!handle.done()) handle.resume();
      handle.destroy();
    } catch (Failure failure) {
      say("caught", failure.code);
    }
  }
  return 0;
}
