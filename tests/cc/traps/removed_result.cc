// `always` no longer returns its constant, and only the landing pad reads rax.
volatile int sink = 5;
struct Guard {
  ~Guard() { sink = 1; }
};
static __attribute__((noinline)) int always() {
  if (sink == 77)
    throw 1;
  return 36;
}
int main() {
  Guard guard;
  int result = always();
  sink = 2; // HERE
  return result - 36;
}
