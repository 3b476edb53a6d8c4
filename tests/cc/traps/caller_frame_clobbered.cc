// `work` destroys the register of `op`, which is 85 in a backtrace: the branch before the call says so.
#include <stdio.h>
#include <stdlib.h>
volatile int input = 85;
__attribute__((noinline)) int next() { return input; }
__attribute__((noinline)) void work(int n) { fprintf(stderr, "work %d\n", n); if (n == 8) abort(); }
__attribute__((noinline)) int dispatch() {
  int op = next();
  if (op != 85)
    return op * 3;
  work(8);
  return 1;
}
int main() { return dispatch(); }
