#include <cstdlib>
struct Shelf {
  static int never_defined;
  int books;
};
volatile int input = 3;
__attribute__((noinline)) void fail(Shelf *shelf, int n) { if (n + shelf->books) abort(); }
__attribute__((noinline)) void skip(int n) { input = n; }
static inline void check(Shelf *shelf, int n) { fail(shelf, n + 1); }
__attribute__((noinline)) int lend(Shelf *none) {
  Shelf shelf = {input};
  int days = input;
  if (input == 9)
    skip(days), days = input;
  check(&shelf, days);
  return none ? none->books : 0;
}
int main() { return lend(input == 9 ? new Shelf : nullptr); }
