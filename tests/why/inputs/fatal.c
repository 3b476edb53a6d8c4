// The rest of the file calls a function that never returns, and then the one with the loss.
void note(long), abort(void);
#define NOINLINE __attribute__((noinline))
static NOINLINE _Noreturn void fail(long code) {
  note(code);
  abort();
}
static long sum(const long *cells, long count) {
  long total = 0;
  for (long i = 0; i < count; i++) {
    total += cells[i];
    note(total);
  }
  note(0);
  return total;
}
static NOINLINE long work(const long *cells, long count) {
  if (count < 0)
    fail(count);
  return sum(cells, count);
}
long entry(const long *cells, long count) {
  if (!cells)
    fail(count);
  return work(cells, count);
}
