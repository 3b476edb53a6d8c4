// `net` is not computed at the call of `note`, but its operands are still in registers.
volatile int sink;
__attribute__((noinline)) void note(int v) { sink = v; }
__attribute__((noinline)) int price(int n, int bias, int base) {
  int total = base * sink;
  int net = total + bias;
  note(n);
  return net + n;
}
int main(int c, char **v) { sink = 3; return price(c, c + 6, c + 1) == 0; }
