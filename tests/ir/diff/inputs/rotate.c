// With the body gone, the loop's increment moves in front of its exit, and so does the record of `i`.
__attribute__((noinline)) void out(int v) { *(volatile int *)&v = 0; }
int main(void) {
  int i, verbose = 0;
  for (i = 0; i < 3; i++)
    if (verbose)
      out(i);
  out(-1);
  return 0;
}
