// Compiled twice, with SIDE 0 and 1, and linked into one program.
#include "support.h"

struct alignas(16) Marked : Lazy {
  long mark = 32;
  With<Marked> get_return_object() { return {*this}; }
  void return_void() {}
};
template <int Side> Task count_down(int from);
template <int Side> Generator endless();
template <int Side> With<Marked> marked();
template <int Side> void drive();
template <> Task count_down<!SIDE>(int);
template <> Generator endless<!SIDE>();
template <> With<Marked> marked<!SIDE>();
template <> void drive<!SIDE>();

template <> Task count_down<SIDE>(int from) {
  co_return from ? co_await Park{from} + co_await count_down<!SIDE>(from - 1) : 0;
}
template <> Generator endless<SIDE>() {
  Noisy local(SIDE);
  for (;;) co_yield 40;
}
template <> With<Marked> marked<SIDE>() { co_return; }
template <> void drive<SIDE>() {
  count_down<!SIDE>(6).print();
  Generator generator = endless<!SIDE>();
  if (generator.step()) say("yield", generator.value());
  auto other = marked<!SIDE>();
  other.finish();
  say("mark", other.handle.promise().mark);
}

#if SIDE
int main() { drive<0>(), drive<1>(); }
#endif
