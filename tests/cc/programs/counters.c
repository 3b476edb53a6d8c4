volatile long seen;
__attribute__((noinline)) void note(long v) { seen = v; }
#define NOINLINE __attribute__((noinline))

char text[] = "hello world";
NOINLINE int count(const char *s, char want) {
  int hits = 0;
  for (int at = 0; s[at] != 0; at++) {
    char ch = s[at];
    if (ch == want) {
      note(hits); // SHOWS at = 2; ch = 108 'l'
      hits++;
    }
  }
  return hits;
}
NOINLINE void copy(char *to, const char *from, long n) {
  const char *p = from;
  while (n-- > 0) {
    note(*p); // SHOWS n = 4; *p = 104 'h'
    *to++ = *p++;
  }
}
char out[20];
volatile int input = 'l';
int main(void) { copy(out, text, 5); return count(text, input) != 3; }
