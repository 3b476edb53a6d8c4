// `fill` only writes, so `cell = input` is never stored. The prologue's `push %rax` covers the slot.
volatile unsigned input = 3, seen;
static __attribute__((noinline)) void fill(unsigned *p) {
  *p = input + 4;
  seen = *p;
}
int main(void) {
  unsigned cell = input;
  fill(&cell);
  return cell != 7;
}
