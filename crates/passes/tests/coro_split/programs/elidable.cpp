// Tasks whose frames clang may place inside their awaiter's.
#include "support.h"

struct [[clang::coro_await_elidable]] Nested : Task {
  struct promise_type : TaskPromise {
    struct Return : std::suspend_always {
      Handle await_suspend(std::coroutine_handle<promise_type> self) noexcept { return self.promise().waiter; }
    };
    Nested get_return_object() noexcept { return {Task{*this}}; }
    Return final_suspend() noexcept { return {}; }
  };
};
Nested leaf(long value) { co_return value + co_await Park{1}; }
Nested branch(long value) { co_return co_await leaf(value) * co_await leaf(value + 1); }

int main() {
  branch(3).print();
  branch(3).print(2);
  return 0;
}
