// The division of line 8 is done together with the remainder, before the branch.
// The program does not run line 8,
// so a breakpoint there must not stop.
volatile int input = 17, seen;
__attribute__((noinline)) int share(int coins, int heads) {
  int left = coins % heads;
  if (left == 0)
    seen = coins / heads;
  return left;
}
int main(void) { return share(input, input - 12) != 2; }
