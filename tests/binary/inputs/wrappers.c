// `alarm_` is called by `cold`, from line 11. The two calls are merged into one, without a line.
volatile int seen, input = 5;
__attribute__((noinline)) void alarm_(int c) { seen = c; }
static void hot(void) { alarm_(1); }
static void cold(void) { alarm_(2); }

__attribute__((noinline)) int watch(int d) {
  if (d > 20)
    hot();
  else
    cold();
  return seen + d;
}
int main(void) { watch(input); return 0; }
