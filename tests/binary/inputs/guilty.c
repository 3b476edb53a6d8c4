#include <stdio.h>
#include <stdlib.h>

volatile long seen;
__attribute__((noinline)) void note(long v) { seen = v; }

static inline unsigned pick(unsigned ticket) {
  unsigned slot = ticket % 16;
  note(1);
  return ticket < 16 ? slot : 99;
}

enum mode { IDLE, BUSY };
struct job { double cost; enum mode mode; long id, owner; };
__attribute__((noinline)) long start(struct job job) {
  note((long)&job != 0 ? job.id : 0);
  job.cost = 0.1;
  job.mode = BUSY;
  note(2);
  return job.owner;
}

__attribute__((noinline)) unsigned serve(unsigned ticket) { return pick(ticket); }

int main(int argc, char **argv) {
  unsigned base = 0;
  if (argc != 2 || scanf("%u", &base) != 1) return 3;
  base += atoi(argv[1]);
  for (unsigned round = 0; round < 1000000; round++)
    note(serve(base + round));
  struct job job = {2.5, IDLE, base, 0};
  return start(job);
}
