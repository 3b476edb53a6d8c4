// The loop of line 10 is tested at its bottom, and nothing in its body is a call or a store that others see.
// That body runs before the test, and has not been hoisted.
volatile int input = 3;
__attribute__((noinline)) void fill(int *counts) {
  for (int i = 0; i < 257; i++) counts[i] = input;
}
__attribute__((noinline)) int total(int *seen) {
  int sums[257], i;
  fill(seen); __builtin_memcpy(sums, seen, sizeof sums);
  for (i = 1; i < 257; i++) sums[i] += sums[i - 1];
  return sums[input];
}
int main(void) {
  int seen[257];
  return total(seen) != 12;
}
