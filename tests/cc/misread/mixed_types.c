// `back` is 5. LLVM's expression for it shifts a converted value, on which gdb fails.
volatile long seen;
__attribute__((noinline)) void note(long v) { seen = v; }
#define NOINLINE __attribute__((noinline))

volatile unsigned input = 0x345;
NOINLINE unsigned channel(unsigned pixel) {
  unsigned char low = pixel << 4;
  unsigned back = low >> 4;
  note(1); // STOP
  return pixel + 1;
}
int main(void) { return channel(input) != 0x346; }
