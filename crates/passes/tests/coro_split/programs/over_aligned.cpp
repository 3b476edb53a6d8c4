// Locals and a promise that need more alignment than a pointer.
#include "support.h"

struct alignas(64) Line { long words[3]; };
OPAQUE void check(const void *object, uintptr_t align) { say("misaligned by", (uintptr_t)object % align); }
struct alignas(32) Promise : Lazy {
  char mark = 7;
  static void *operator new(size_t size) { return aligned_alloc(128, (size + 127) / 128 * 128); }
  static void operator delete(void *frame) { free(frame); }
  With<Promise> get_return_object() { return {*this}; }
  void return_void() {}
};
With<Promise> aligned(char small, Line copy) {
  Line line{{1, 2, 3}};
  alignas(128) char bytes[3] = {4, 5, small};
  long double wide = small;
  for (int i = 0; i < 2; i++) {
    check(&line, 64), check(&copy, 64), check(bytes, 128), check(&wide, alignof(long double));
    co_await std::suspend_always{};
  }
  say("sum", line.words[2] + copy.words[1] + bytes[2] + (long)wide);
}

int main() {
  auto coroutine = aligned(6, {{7, 8, 9}});
  check(&coroutine.handle.promise(), 32);
  say("mark", coroutine.handle.promise().mark);
  coroutine.finish();
  return 0;
}
