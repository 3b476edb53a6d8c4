// A handler changes the volatile slot that `first` was read from. `first` is 5.
#include <signal.h>
volatile long seen;
volatile long *volatile watched;
void handle(int number) { *watched = 777; }
__attribute__((noinline)) void f(void) {
  volatile long slot = 5;
  watched = &slot;
  long first = slot;
  __asm__ volatile("syscall" : : "a"(62), "D"(seen), "S"(SIGUSR1) : "rcx", "r11");
  long second = slot;
  seen = second; // HERE
  seen = 0;
}
int getpid(void);
int main(void) { signal(SIGUSR1, handle); seen = getpid(); f(); }
