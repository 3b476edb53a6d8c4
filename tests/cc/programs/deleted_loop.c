volatile long seen;
__attribute__((noinline)) void note(long v) { seen = v; }
#define NOINLINE __attribute__((noinline))

NOINLINE long tri(int n) {
  long sum = 0;
  int i;
  for (i = 0; i < n; i++)
    sum += i;
  note(1); // SHOWS sum = 15; i = 6
  return sum;
}
volatile int input = 6;
int main(void) { return tri(input) != 15; }
