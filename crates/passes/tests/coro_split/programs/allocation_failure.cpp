// The ramp's way out when there is no memory for a frame.
#include "support.h"

bool is_exhausted;
struct Result {
  struct promise_type : Lazy {
    static void *operator new(size_t size) noexcept { return is_exhausted ? nullptr : malloc(size); }
    static void operator delete(void *frame) { free(frame); }
    static Result get_return_object_on_allocation_failure() { return {nullptr, -1}; }
    Result get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this), 1}; }
    void return_void() {}
  };
  Handle handle;
  long status;
};
OPAQUE Result attempt(Noisy argument) { say("running", argument.id); co_return; }

int main() {
  for (int i = 0; i < 2; i++, is_exhausted = true) {
    Result result = attempt(i);
    say("status", result.status);
    if (result.handle) result.handle.resume(), result.handle.destroy();
  }
  return 0;
}
