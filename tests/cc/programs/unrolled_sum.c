volatile long seen;
__attribute__((noinline)) void note(long v) { seen = v; }
#define NOINLINE __attribute__((noinline))

NOINLINE int four(int seed) {
  int acc = seed;
  for (int k = 0; k < 4; k++) {
    int part = seed * k + 1;
    acc += part;
    note(k); // SHOWS part = 1; acc = 8
  }
  return acc;
}
volatile int input = 7;
int main(void) { return four(input) == 0; }
