// Locals that are reached only through pointers once the coroutine has been suspended.
#include "support.h"

long *kept;
struct View {
  const long *first;
  View(const long &value) : first(&value) {}
};
void keep(long &value) { kept = &value; }
long &either(bool left, long &a, long &b) { return left ? a : b; }
long *second(long *pair) { return pair + 1; }
void keep_deep(long *pointer, int depth) { depth ? keep_deep(pointer, depth - 1) : keep(*pointer); }
Task read_later(View view) { co_await Park{}; co_return *view.first; }
Task hidden(bool left) {
  long a = 1, b = 2, c = 3, d = 4, e = 5, pair[2] = {6, 7};
  keep(a);
  long &chosen = either(left, b, c);
  uintptr_t disguised = (uintptr_t)&d ^ 0xff;
  co_await Park{};
  say("through pointers", *kept + 10 * chosen + 100 * *(long *)(disguised ^ 0xff));
  keep_deep(&e, 2);
  say("returned", View(*second(pair)).first[co_await Park{0}]);
  co_return *kept + co_await read_later(40 + left);
}

int main() {
  hidden(true).print();
  hidden(false).print();
  return 0;
}
