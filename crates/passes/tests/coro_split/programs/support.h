// What the programs share. Each prints all that it does, so two builds can be compared.
#pragma once
#include <coroutine>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define OPAQUE __attribute__((noinline))
using Handle = std::coroutine_handle<>;

OPAQUE inline void say(const char *what, long value = 0) noexcept { printf("%s %ld\n", what, value); }

// Its constructors and its destructor report, and notice if the object has moved.
struct Noisy {
  long id;
  const Noisy *self = this;
  Noisy(long id) noexcept : id(id) { say("make", id); }
  Noisy(const Noisy &other) noexcept : id(other.id + 100) { say("copy", id); }
  ~Noisy() { say(self == this ? "drop" : "MOVED", id); }
};

struct Failure { long code; };
OPAQUE inline long fail_if(bool condition, long code) {
  if (condition) throw Failure{code};
  return code;
}

// Overwrites the stack, so that whatever was wrongly left there is lost.
OPAQUE inline void scribble() noexcept {
  volatile char junk[2048];
  for (volatile char &byte : junk) byte = 0x5a;
}

template <class Promise> struct Owner {
  std::coroutine_handle<Promise> handle;
  Owner(Promise &promise) noexcept : handle(decltype(handle)::from_promise(promise)) {}
  Owner(Owner &&other) noexcept : handle(other.handle) { other.handle = nullptr; }
  ~Owner() { if (handle) handle.destroy(); }
  bool step() {
    scribble();
    handle.resume();
    return !handle.done();
  }
  void finish() { while (!handle.done()) step(); }
};

struct Lazy {
  std::suspend_always initial_suspend() noexcept { return {}; }
  std::suspend_always final_suspend() noexcept { return {}; }
  void unhandled_exception() { throw; }
};

struct Generator;
struct GeneratorPromise : Lazy {
  long value = -1;
  Generator get_return_object() noexcept;
  std::suspend_always yield_value(long next) noexcept { value = next; return {}; }
  void return_void() noexcept {}
};
struct Generator : Owner<GeneratorPromise> {
  using promise_type = GeneratorPromise;
  long value() const { return handle.promise().value; }
  void print() { while (step()) say("yield", value()); }
};
inline Generator GeneratorPromise::get_return_object() noexcept { return {*this}; }

// Where a task waits for `drain`.
inline Handle parked;
struct Park {
  long value = 0;
  bool await_ready() noexcept { return false; }
  void await_suspend(Handle waiter) noexcept { parked = waiter; }
  long await_resume() noexcept { return value; }
};
inline void drain(long steps = -1) {
  while (parked && steps--) {
    Handle next = parked;
    parked = nullptr;
    scribble();
    next.resume();
  }
  parked = nullptr;
}

// It starts when awaited and hands control back by symmetric transfer.
struct Task;
struct TaskPromise : Lazy {
  struct Return : std::suspend_always {
    Handle await_suspend(std::coroutine_handle<TaskPromise> self) noexcept { return self.promise().waiter; }
  };
  Handle waiter = std::noop_coroutine();
  long value = 0;
  bool has_failed = false;
  Task get_return_object() noexcept;
  Return final_suspend() noexcept { return {}; }
  void return_value(long result) noexcept { value = result; }
  void unhandled_exception() noexcept {
    try { throw; } catch (Failure failure) { value = failure.code, has_failed = true; }
  }
};
struct Task : Owner<TaskPromise> {
  using promise_type = TaskPromise;
  bool await_ready() noexcept { return false; }
  Handle await_suspend(Handle waiter) noexcept {
    handle.promise().waiter = waiter;
    return handle;
  }
  long await_resume() { return fail_if(handle.promise().has_failed, handle.promise().value); }
  void print(long steps = -1) {
    parked = handle;
    drain(steps);
    say(!handle.done() ? "unfinished" : handle.promise().has_failed ? "failed" : "result", handle.promise().value);
  }
};
inline Task TaskPromise::get_return_object() noexcept { return {*this}; }

// A return type for a promise that a program defines itself.
template <class Promise> struct With : Owner<Promise> { using promise_type = Promise; };
