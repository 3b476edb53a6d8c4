// `op` is 85, and in a register that the call of `work` destroys.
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
