// Building it with another PLANT stands in for wrong debug info.
volatile int seen;
static __thread int depth = 1;

__attribute__((constructor)) static void start(void) {
  int early = PLANT;
  seen = early; // CONSTRUCTOR
}
void enter(int round) {
  depth += round * PLANT;
  seen = depth; // ENTERED
}
