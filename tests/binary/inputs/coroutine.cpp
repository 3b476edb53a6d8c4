// `step` is 6 after its first line. clang's unoptimised build goes on showing 5.
#include <coroutine>
struct Gen {
  struct promise_type {
    Gen get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};
volatile int seen;
[[gnu::noinline]] void tick(int x) { seen = x; }
[[gnu::noinline]] Gen count(int step) {
  step += 1;
  tick(0);
  tick(step);
  co_await std::suspend_always{};
  tick(step);
}
int main(int argc, char **) {
  auto counter = count(argc + 4);
  counter.handle.resume();
  counter.handle.destroy();
}
