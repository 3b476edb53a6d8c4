// A coroutine that starts at once, so that its first stops are in the ramp function.
#include <coroutine>

struct Meter {
  struct promise_type {
    Meter get_return_object() { return {std::coroutine_handle<promise_type>::from_promise(*this)}; }
    std::suspend_never initial_suspend() { return {}; }
    std::suspend_always final_suspend() noexcept { return {}; }
    void return_void() {}
    void unhandled_exception() {}
  };
  std::coroutine_handle<promise_type> handle;
};

// Passed in memory, in a register, and by a pointer with a move that may throw.
struct Route { long from, to, via; };
struct Fare { int base, extra; };
struct Ticket {
  int number;
  Ticket(int number) : number(number) {}
  Ticket(Ticket &&other) : number(other.number) { other.number = -1; }
  ~Ticket() {}
};

void stop() {}
void keep(int *) {}

__attribute__((always_inline)) inline void add_toll(int distance) {
  int toll = distance * 2;
  keep(&toll);
  stop();
}

Meter ride(int miles, Route route, Fare fare, Ticket ticket) {
  int cost = miles * 3;
  miles += 100;
  route.via += 100;
  fare.extra += 100;
  ticket.number += 100;
  stop();
  add_toll(cost);
  co_await std::suspend_always{};
  cost += miles;
  stop();
}

int main() { ride(7, {1, 2, 3}, {4, 5}, Ticket(6)).handle.resume(); }
