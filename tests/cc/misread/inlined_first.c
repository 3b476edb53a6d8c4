// `fill` is inlined at the first address of `prepare`. The argument is an address in `main`'s frame,
// which gdb would work out in the wrong frame to show `to@entry`.
volatile long seen;
static inline void fill(long *to, long with) {
  to[0] = with; // STOP
  to[1] = with + seen;
}
__attribute__((noinline)) void prepare(long *values, long with) {
  fill(values, with);
  seen = 0;
}
int main(void) {
  long values[2];
  prepare(values, 7);
  return values[1] != 7;
}
