volatile long seen;
__attribute__((noinline)) void note(long v) { seen = v; }
#define NOINLINE __attribute__((noinline))

NOINLINE unsigned long share(unsigned long total, unsigned long people, int wanted) {
  unsigned long each = total / people;
  unsigned long rest = total % people;
  note(1); // SHOWS each = 5; rest = 3
  if (wanted) { note(2); return each + rest; }
  return 0;
}
volatile int input = 4;
int main(void) { return share(input * 5 + 3, input, input) != 8; }
