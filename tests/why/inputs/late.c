#include <stdlib.h>
volatile long seen;
__attribute__((noinline)) void note(long v) { seen = v; }

__attribute__((noinline)) unsigned lane_of(unsigned packet) {
  unsigned lane = packet % 8;
  note(1);
  return packet < 8 ? lane : 77;
}
int main(int count, char **words) {
  for (int packet = 5; packet < atoi(words[1]); packet++)
    note(lane_of(packet));
}
