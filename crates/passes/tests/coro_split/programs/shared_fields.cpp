// Objects of different types that can take turns in one field.
#include "support.h"

Generator turns(int rounds) {
  for (int round = 0; round < rounds; round++) {
    if (round % 2) {
      int whole[16];
      for (int i = 0; i < 16; i++) whole[i] = i * round;
      co_yield 0;
      co_yield whole[round];
    } else {
      Noisy neighbour(round);
      double real[8];
      for (int i = 0; i < 8; i++) real[i] = i + 0.5;
      co_yield 1;
      co_yield real[round] * 2;
    }
    float last[4] = {1, 2, 3, 4};
    co_yield 2;
    co_yield last[round];
  }
}

int main() {
  turns(4).print();
  return 0;
}
