// The optimiser makes a copy of `apply` for each `scale`, which no longer takes that argument.
volatile long sink, input = 3;
__attribute__((noinline)) void stop(void) { sink = 0; }
__attribute__((noinline)) long get(void) { return input; }

static __attribute__((noinline)) long apply(long scale, long total, long bias) {
  long net = total * scale + bias - 3;
  sink = net;
  if (scale == 7)
    stop(); // SHOWS scale = 7; net = 22
  return get() * scale + total * bias;
}

int main(void) { return apply(7, input, input + 1) + apply(9, input, input) != 69; }
