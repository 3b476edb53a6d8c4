volatile long seen;
__attribute__((noinline)) void note(long v) { seen = v; }
#define NOINLINE __attribute__((noinline))

static inline void report(long code) {
  note(code);
  note(0); // SHOWS code = 405
}
NOINLINE void fail(long status) {
  report(status + 1);
  note(1);
}
static inline void warn(long code) {
  note(code);
  note(0); // SHOWS code = 404
}
NOINLINE long retry(long status, long kept) {
  warn(status);
  return kept;
}
volatile int input = 404;
int main(void) { long k = input; fail(k); fail(k * 2); return retry(k, 7) + k == 0; }
