// The compiler describes a struct by the last stores to it, and loses a value that it has spilled.
volatile long sink, input = 3;
__attribute__((noinline)) void stop(void) { sink = 0; }

struct Stream { const char *next; unsigned left; long total; void *state; void *opaque; };
__attribute__((noinline, weak)) int begin(struct Stream *s) { s->total = input + 4; s->state = s; return 0; }
__attribute__((noinline, weak)) int advance(struct Stream *s) { s->left--; s->total += 10; return s->left; }

__attribute__((noinline)) long pump(unsigned size) {
  struct Stream stream;
  stream.state = 0;
  stream.opaque = 0;
  if (begin(&stream)) return -1;
  stream.next = "abc";
  stream.left = 0;
  do {
    if (stream.left == 0) stream.left = size;
  } while (advance(&stream));
  stop(); // SHOWS stream.total = 37; stream.left = 0
  return stream.total;
}

int turns;
__attribute__((noinline)) int more(void) { return turns++ < 3; }
__attribute__((noinline)) int big(void) { return input; }
__attribute__((noinline)) int bad(void) { return sink > 99; }
__attribute__((noinline)) void eat(long a, long b, long c, long d, long e, long f) { sink = a + b + c + d + e + f; }
__attribute__((noinline)) void step(void) { sink = 1; }

__attribute__((noinline)) int run(long a, long b, long c, long d, long e, long f) {
  int count = 0;
  while (more()) {
    eat(f, e, d, c, b, a);
    step();
    if (turns == 3)
      stop(); // SHOWS count = 2
    if (bad()) continue;
    if (__builtin_expect(big(), 0)) {
      if (bad()) continue;
      count++;
      if (bad()) { count++; step(); }
    }
  }
  step();
  return count == 0;
}

int main(void) { return pump(input) != 37 || run(input, input, input, input, input, input); }
