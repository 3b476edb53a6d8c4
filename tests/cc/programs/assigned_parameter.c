volatile long seen;
__attribute__((noinline)) void note(long v) { seen = v; }
#define NOINLINE __attribute__((noinline))

NOINLINE long shift(long a, long b) {
  long old = a * 2;
  a = b;
  note(a); // SHOWS old = 8; a = 9
  note(1);
  return b;
}
volatile int input = 4;
int main(void) { long k = input; return shift(k, k + 5) + k == 0; }
