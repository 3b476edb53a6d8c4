// All three calls of `walk` are merged. The arguments tell which one a frame is in.
#include <stdlib.h>
volatile int seen;
const char *volatile steps = "bac";
int at;
void walk(int depth, int weight);
__attribute__((noinline)) void step(int depth, char kind) {
  switch (kind) {
  case 'a':
    seen = 1;
    walk(depth + 1, 10);
    break;
  case 'b':
    seen += 2;
    walk(depth + 1, 20);
    break;
  case 'c':
    seen *= 3;
    walk(depth + 1, 30);
    break;
  default:
    abort();
  }
  at--;
}
__attribute__((noinline)) void walk(int depth, int weight) {
  step(depth, steps[at++]);
  seen = weight;
}
int main(void) { walk(0, 0); return 0; }
