volatile long seen;
struct shape { int sides; long area; };
struct tally { int count; char marks[4]; int last; };

__attribute__((noinline)) void mark(const struct shape *s, struct tally *t, int k) {
  int sides = s->sides;
  t->count += sides;
  t->marks[k] = 1;
  t->last = k * 77;
  seen = 1; // SHOWS sides = 6
}
struct shape hexagon = {6, 2};
struct tally all;
int main(void) { mark(&hexagon, &all, seen); return 0; }
