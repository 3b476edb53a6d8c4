// Recursion that became a loop, and calls that were merged into one.
volatile long sink, input = 3;
__attribute__((noinline)) void stop(void) { sink = 0; }
__attribute__((noinline)) void note(long v) { sink = v; }
__attribute__((noinline)) long get(void) { return input; }

__attribute__((noinline)) long descend(long depth, long base) {
  long height = base + depth + 7;
  note(height + 1);
  if (depth == 1)
    stop(); // SHOWS depth = 1; base = 10; height = 18
  if (depth == 0) return base;
  return depth * descend(depth - 1, base + 2);
}

__attribute__((noinline)) void fail(long code) {
  if (code) stop(); // SHOWS 2: net = 21
  sink = code;
}

__attribute__((noinline)) long settle(long total, long bias) {
  long net = total + 15 + bias;
  note(0);
  if (get() > 2) {
    sink = 5;
    fail(1);
  } else {
    note(7);
    fail(2);
  }
  return net + get() + total * bias;
}

int main(void) { return descend(input, input * 2) != 72 || settle(input, input) != 33; }
