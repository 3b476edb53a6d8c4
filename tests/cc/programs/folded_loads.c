volatile long seen;
__attribute__((noinline)) void note(long v) { seen = v; }
#define NOINLINE __attribute__((noinline))

struct user { int age; long credit; unsigned short zip; float score; };
long table[64];
NOINLINE void visit(struct user *u, int limit) {
  int age = u->age;
  if (age >= limit)
    note(1); // SHOWS age = 40
  long credit = u->credit;
  if (credit & 4)
    note(2); // SHOWS credit = 12
  float score = u->score;
  if (score > 1.0f)
    note(3); // SHOWS score = 2.5
  unsigned short zip = u->zip;
  table[zip] += 1; // SHOWS zip = 7
  note(4);
}
struct user one = {40, 12, 7, 2.5f};
volatile int input = 21;
int main(void) { visit(&one, input); return 0; }
