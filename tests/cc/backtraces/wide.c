// Integers of 128 bits, and statics of which only the parts that change are left in memory.
volatile unsigned long sink, input = 0x8000000000000003;
__attribute__((noinline)) void stop(void) { sink = 0; }

__attribute__((noinline)) unsigned long scale(unsigned long a, unsigned long b) {
  unsigned __int128 product = (unsigned __int128)a * b;
  stop(); // SHOWS product = 55340232221128654866
  return a ^ b;
}

static int limit = 64;

__attribute__((noinline)) int next_id(int step) {
  static struct { int base; int issued; short unit[2]; } ids = {500, 0, {7, 8}};
  ids.issued += step;
  stop(); // SHOWS ids.base = 500; ids.issued = 3; ids.unit[1] = 8; limit = 64
  return ids.base + ids.issued + ids.unit[1] + limit;
}

int main(void) { return scale(input, (input & 7) * 2) == 0 || next_id(input) != 575; }
