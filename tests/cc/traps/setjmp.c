// `first` is const, so it is still 5 after `longjmp`, though the slot that shared its value has changed.
#include <setjmp.h>
volatile long s;
__attribute__((noinline)) void sink(long v) { s = v; }
jmp_buf env;
__attribute__((noinline)) void jump(void){ longjmp(env,1); }
int get(void){ return 5; } int (*volatile getp)(void) = get;
__attribute__((noinline)) void f(void) {
  const int first = getp();
  volatile int tries = first;
  if (setjmp(env)) {
    sink(0); // HERE
    sink(tries);
    return;
  }
  tries = 777;
  jump();
}
int main(){ f(); }
