// Tail merging leaves one call of `body` for lines 11 and 15.
// Without an argument the one on line 11 runs, and with one the other.
// No backtrace may name line 14, which is the line of the code in front of the call.
#include <stdlib.h>
volatile int sink;
__attribute__((noinline)) void flow(void) { sink = 1; }
__attribute__((noinline)) void block(void) { sink = 2; }
__attribute__((noinline)) void body(void) { if (sink) abort(); }
__attribute__((noinline)) int pick(int kind) {
  if (kind == 1) { flow();
    body();
    return sink;
  }
  block();
  body();
  return sink;
}
int main(int argc, char **argv) { return pick(argc); }
