// A range-based loop has its step and the next turn's test at one position.
volatile long sink;
__attribute__((noinline)) void note(long value) { sink = value; }
unsigned table[16];
struct Digits {
  const unsigned *first;
  unsigned long size;
  const unsigned *begin() const { return first; }
  const unsigned *end() const { return first + size; }
};
__attribute__((noinline)) unsigned run(unsigned total, unsigned slot) {
  for (const unsigned &digit : Digits{table, 2 + ((26ul + table[10]) & 3)}) {
    table[slot & 15] = 7;
    total = total + 33;
    note(0);
  }
  table[slot & 15] = total < slot ? total & 22 : 12; // SHOWS total = 133
  note(1);
  return 0;
}
int main(int count, char **) { return run(count, count); }
