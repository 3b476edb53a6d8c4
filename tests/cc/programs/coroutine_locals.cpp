volatile long seen;
__attribute__((noinline)) void note(long v) { seen = v; }
#define NOINLINE __attribute__((noinline))

#include <coroutine>
struct Job {
  struct promise_type {
    Job get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};
NOINLINE void finish(Job job) { while (!job.handle.done()) job.handle.resume(); job.handle.destroy(); }
volatile int input = 6;
NOINLINE Job upload(int parts, long size) {
  long each = size / parts;
  int tries = parts + 2;
  short tag = parts * 3;
  note(each); // SHOWS each = 100; tries = 8; tag = 18; parts = 6
  co_await std::suspend_always{};
  note(each + tries); // SHOWS each = 100; tries = 8; tag = 18
  tries--;
  co_await std::suspend_always{};
  note(tries + tag); // SHOWS tries = 7; tag = 18
}
int main() { finish(upload(input, input * 100)); return 0; }
