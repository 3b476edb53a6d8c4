// Loops without calls, in which fields are copied out of the frame and back.
#include "support.h"

struct Range {
  int data[32];
  int &operator[](int i) { return data[i]; }
  int *begin() { return data; }
  int *end() { return data + 32; }
};
struct Totals { int low; long high; };
Generator crunch(int count, int *out) {
  Range range;
  Totals totals{1, 2};
  long sum = 0, aliased = 0, *alias = &aliased;
  for (int i = 0; i < 32; i++) range[i] = i * count;
  for (int round = 0; round < 3; round++) {
    for (int value : range) {
      if (value > 60 + round) break;
      for (int j = 0; j < count; j++) sum += value ^ j, totals.low += j;
      *alias += aliased + 1;
      out[round] = totals.high++;
      if (sum % 97 == 0) goto report;
    }
    sum++;
  report:
    co_yield sum + totals.low + totals.high + aliased + out[round];
  }
}

int main() {
  int out[3] = {};
  for (int count = 0; count < 5; count += 2) crunch(count, out).print();
  return 0;
}
