// Line 11 is unrolled, line 15 is only a call of another file's function, and line 18 has no code.
#include "header.h"
volatile int input = 5, seen;
__attribute__((noinline)) void note(int value) { seen = value; }
__attribute__((noinline)) void other(void) { seen = -1; }
int grid[4] = {1, 2, 3, 4};
int main(void) {
  int start = input;
  note(0);
  for (int i = 0; i < 4; i++)
    note(grid[i]);
  for (int round = 0; round < start; round++) {
    note(round);
    int doubled =
        twice(start + round * round);
    note(doubled);
    if (round == 2) {
      int limit = 9;
      other();
      note(limit);
    }
  }
  return 0;
}
