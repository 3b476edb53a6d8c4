// An allocator that sees the arguments, and guards both ends of the frame.
#include "support.h"

struct Arena { alignas(16) unsigned char bytes[1024]; size_t used; } arena;
struct Wide { long words[4]; };
struct Promise : Lazy {
  static void *operator new(size_t size, Arena &from, Wide &wide, int &count) {
    say("allocating for", wide.words[3] + count);
    memset(from.bytes, 0xee, sizeof from.bytes);
    from.used = size;
    return from.bytes + 16;
  }
  static void operator delete(void *frame, size_t size) {
    say("as allocated", frame == arena.bytes + 16 && size == arena.used);
    say("guards intact", arena.bytes[15] == 0xee && arena.bytes[16 + size] == 0xee);
  }
  Promise(Arena &, Wide &, int &count) { count++; }
  With<Promise> get_return_object() { return {*this}; }
  void return_void() {}
};
OPAQUE With<Promise> fill(Arena &, Wide wide, int count) {
  char text[37];
  memset(text, 'a' + count, sizeof text);
  co_await std::suspend_always{};
  say("last", text[36] + wide.words[count]);
}

int main() {
  fill(arena, {{1, 2, 3, 4}}, 2).finish();
  return 0;
}
