// The source of coroutine.ll, which is the unedited output of
//   clang++-16 -std=c++20 -g -O0 -fno-exceptions -fno-discard-value-names \
//     -fdebug-compilation-dir=. -S -emit-llvm coroutine.cpp
// Stopped in report(), one frame up, gdb has no `price` and says that `count` is 3.

// Just enough of <coroutine>, so that the IR stays small.
#define LIBRARY __attribute__((nodebug))
namespace std {
template <class R, class...> struct coroutine_traits { using promise_type = typename R::promise_type; };
template <class = void> struct coroutine_handle {
  LIBRARY static coroutine_handle from_address(void *) noexcept { return {}; }
};
}
template <bool IsReady> struct Wait {
  LIBRARY bool await_ready() noexcept { return IsReady; }
  template <class Handle> LIBRARY void await_suspend(Handle) noexcept {}
  LIBRARY void await_resume() noexcept {}
};
struct Order {
  struct promise_type {
    LIBRARY Order get_return_object() { return {}; }
    LIBRARY Wait<true> initial_suspend() { return {}; }
    LIBRARY Wait<true> final_suspend() noexcept { return {}; }
    LIBRARY void return_void() {}
    LIBRARY void unhandled_exception() {}
  };
};

void report(int) {}

Order order(int count) {
  count += 10;
  int price = count * 2;
  report(price);
  co_await Wait<false>{};
  report(price + count);
}

int main() { order(3); }
