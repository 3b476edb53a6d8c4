// `op` is 85 in every frame of `dispatch`. LLVM leaves it in a register that the callees reuse.
#include <stdio.h>
#include <stdlib.h>
#define NOINLINE __attribute__((noinline))
volatile int input = 85, seen;
NOINLINE int next(void) { return input; }
NOINLINE void work(int n) {
  fprintf(stderr, "work %d\n", n);
  seen = n;
}
NOINLINE int dispatch(void) {
  int op = next();
  if (op != 85)
    return op * 3;
  work(8);
  return 0;
}
// Only the crash shows this frame after the register has been reused.
NOINLINE int give_up(int code) {
  if (code != 85)
    return code * 3;
  abort();
}
// `words` is a valid address.
int main(int count, char **words) {
  if (count > 1) return give_up(next());
  seen = dispatch();
  return 0;
}
