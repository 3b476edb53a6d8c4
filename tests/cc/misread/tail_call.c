// `count` is 7 in `forward`, whose frame gdb rebuilds after the tail call has destroyed it.
#include <stdlib.h>
volatile long input = 7;
__attribute__((noinline)) void last(long a, long b) { input = a + b; abort(); }
void (*volatile unknown)(long, long) = last;
__attribute__((noinline)) long callee(long a) { unknown(a * 100, 5); return input; }
__attribute__((noinline)) long forward(void) {
  long count = input;
  return callee(count);
}
int main(void) { return forward() + 1; }
