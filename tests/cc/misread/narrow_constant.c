// `zeros` is 24 bytes of zero, which LLVM describes by one number. lldb must not read past it.
volatile long seen;
struct triple { long a, b, c; };
__attribute__((noinline)) void note(long v) { seen = v; }
__attribute__((noinline)) void work(void) {
  struct triple zeros = {0};
  note(1); // STOP
  seen = 2;
}
int main(void) { work(); }
