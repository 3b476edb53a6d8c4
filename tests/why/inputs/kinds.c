// Each function has one kind of fault.
volatile long seen;
long table[8] = {3, 1, 4, 1, 5, 9, 2, 6};
#define NOINLINE __attribute__((noinline))
NOINLINE void note(long v) { seen = v; }

NOINLINE long stale(int kind, long size) {
  long half = size + 2;
  note(1);
  note(2);
  half = size >> 1;
  if (kind > 5)
    return 0;
  return (int)size + 2;
}

NOINLINE long duplicated(int given, long size) {
  int scaled = 1;
  unsigned char small = given;
  if (small > 1) {
    small = (size + 2) >> 1;
    table[small & 7] = size;
  } else {
    note((int)seen);
    scaled = small * 3;
  }
  if (size + 2 > 3)
    note(0);
  else
    small = given + 4;
  note(size);
  return small;
}

struct block { long cells[6]; };
NOINLINE void fill(struct block *b) { b->cells[2] = seen; }
NOINLINE void copied(void) {
  struct block first;
  fill(&first);
  struct block second = first;
  fill(&second);
  note(5);
}

NOINLINE void sunk(int level) {
  int kind = 0;
  if (level > 3) { note(1); kind = 7; }
  if (kind == 7)
    note(2);
  else
    note(3);
  note(4);
}

NOINLINE void nested(long base) {
  note(1); { long inner = seen + base; note(inner); note(0); }
}

volatile int input = 3;
int main(void) {
  stale(input, input + 4);
  duplicated(input, input + 4);
  duplicated(input - 2, 1);
}
