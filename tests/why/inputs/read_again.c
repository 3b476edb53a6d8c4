// Line 8 reads `tries`, but the optimiser has multiplied it in front of the loop and let it go.
int next(void);
void note(int);
void report(int count) {
  int tries = next();
  while (count--) {
    note(0);
    note(tries * 77 + 1);
  }
}
