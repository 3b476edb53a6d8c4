// Pointers to globals, in a position-independent program.
volatile long seen;
#define NOINLINE __attribute__((noinline))
NOINLINE void note(long v) { seen = v; }
int table[8] = {3, 1, 4, 1, 5, 9, 2, 6};

NOINLINE long look(long i) {
  const int *at = &table[i];
  note(*at);
  __asm__(".fill 5000, 1, 0x90");
  note(2); // SHOWS *at = 5
  return i;
}

NOINLINE void greet(const char *text) {
  note(text[0]);
  note(3); // SHOWS *text = 104 'h'
  seen = 4;
}

int main(int count, char **words) {
  look(count + 3);
  greet("hello");
}
