// LLVM describes the argument as a sum of two registers, and the call destroys one of them.
volatile long sink;
__attribute__((noinline)) void note(long first, long second) { sink = first + second; }
void (*volatile hidden)(long, long) = note;
__attribute__((noinline)) void callee(unsigned sum, long other) {
  hidden(sum, other + 500);
  sink = 0; // SHOWS sum = 42
}
__attribute__((noinline)) long caller(unsigned left, long right) {
  callee((unsigned)right + left, 1000);
  sink = right;
  return left;
}
int main(int count, char **words) { return caller(count + 11, count + 29) != 12; }
