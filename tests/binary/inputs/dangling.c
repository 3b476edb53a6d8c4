// Each pointer here points to something that differs between builds, through no fault of anyone's.
#include <stdlib.h>
#define NOINLINE __attribute__((noinline))
volatile long seen;
volatile int input = 4;
NOINLINE void note(long v) { seen = v; }
NOINLINE void keep(void *p) { __asm__ volatile("" : : "r"(p) : "memory"); }
struct pair { long first, second; };

NOINLINE void past_the_end(const struct pair *at, const struct pair *end) {
  for (; at != end; at++) note(at->first);
  note(0);
}
NOINLINE void yet_to_be_filled(struct pair *out, long n) {
  note(n);
  out->first = n;
  note(n);
}
NOINLINE void freed(long *block) {
  *block = 1;
  keep(block);
  free(block);
  note(1);
}
NOINLINE long *escapes(void) {
  long local = input, *volatile address = &local;
  keep(address);
  return address;
}
int main(void) {
  long before = input;
  struct pair pairs[2] = {{1, 2}, {3, 4}};
  long after = input;
  keep(&before), keep(&after);
  past_the_end(pairs, pairs + 2);
  for (int round = 0; round < 100; round++) {
    { struct pair other = {round, round}; keep(&other); }
    struct pair out;
    yet_to_be_filled(&out, round);
  }
  freed(malloc(64));
  long *dead = escapes();
  note(1);
  past_the_end(pairs, pairs + 1);
  keep(dead);
  return 0;
}
