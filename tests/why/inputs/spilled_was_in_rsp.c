// `count` is spilled and still needed at the first call of `step`, where LLVM has lost track of it.



int more(void), big(void), bad(void);
void eat(long, long, long, long, long, long), step(void), put(int);
int run(long a, long b, long c, long d, long e, long f) {
  int count = 0;
  while (more()) {
    eat(f, e, d, c, b, a);
    step();
    if (bad()) continue;
    if (__builtin_expect(big(), 0)) { if (bad()) continue; count++; if (bad()) { count++; step(); } }
  }
  step();
  return count == 0;
}
