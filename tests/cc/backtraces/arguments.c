// Arguments that only a calling frame still holds: through a tail call, and for inlined code.
volatile long sink, input = 19;
__attribute__((noinline)) void stop(void) { sink = 0; }
__attribute__((noinline)) void note(long v) { sink = v; }

__attribute__((noinline)) void store(long key) {
  note(key);
  stop(); // SHOWS key = 42
  note(2);
}
__attribute__((noinline)) void set_default(long key) { store(key + 1); }

static inline void check(long code, long *slot) {
  note(code + *slot);
  stop(); // SHOWS code = 19; *slot = 5
  note(3);
}
__attribute__((noinline)) long handle(long request, long *slot, long other) {
  check(request, slot);
  return other;
}

int main(void) {
  long request = input, slot = 5;
  set_default(41);
  long other = handle(request, &slot, input);
  return other != request;
}
