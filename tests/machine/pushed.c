// More values than there are preserved registers live across a call that pushes arguments.
volatile long counter, sink;

__attribute__((noinline)) long next(void) { return ++counter; }

__attribute__((noinline)) void probe(long a, long b, long c, long d, long e, long f, long g, long h) {
  sink = a + b + c + d + e + f + g + h;
}

int main(void) {
  long a = next(), b = next(), c = next(), d = next(), e = next();
  long f = next(), g = next(), h = next(), i = next();
  probe(a, b, c, d, e, f, g, h);
  sink = a, sink = b, sink = c, sink = d, sink = e, sink = f, sink = g, sink = h, sink = i;
}
