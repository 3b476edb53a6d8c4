// `relay` jumps to `use` with the address of a string. `main` is some pages away from both.
volatile long seen;
__attribute__((noinline)) void note(void) { seen = 1; }
__attribute__((noinline)) void use(const char *text) {
  seen = *text;
  note();
  seen = 0; // STOP
}
__attribute__((noinline)) void relay(void) { use("right"); }
__attribute__((aligned(16384))) int main(void) {
  relay();
  return 0;
}
