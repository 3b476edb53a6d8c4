volatile long seen;
__attribute__((noinline)) void note(long v) { seen = v; }
#define NOINLINE __attribute__((noinline))

struct cfg { int depth, width; double ratio; };
NOINLINE void use(void *p) { seen = *(char *)p; }
NOINLINE void plan(int k) {
  int steps[4] = {1, 2, 3, 4};
  use(steps);
  steps[1] = k * 2;
  steps[3] = 77;
  note(1); // SHOWS steps[1] = 42; steps[3] = 77; steps[0] = 1
  steps[1] = 0; steps[3] = k;
  use(steps);
}
NOINLINE void tune(int k) {
  struct cfg c = {1, 2, 0.5};
  use(&c);
  c.ratio = k / 4.0;
  c.depth++;
  note(k); // SHOWS c.depth = 2
  note(k);
}
NOINLINE void wipe(int k) {
  long secret[40];
  secret[0] = k;
  use(secret);
  secret[30] = k + 1;
  note(k); // SHOWS secret[30] = 22
  note(k);
}
volatile int input = 21;
int main(void) { plan(input); tune(input); wipe(input); return 0; }
