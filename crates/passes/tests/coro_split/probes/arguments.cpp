// Parameters that arrive in every way, and a loop that the optimiser vectorises.
#define START Pause
#include "mini_coro.h"
struct Two { long a, b; };
struct Large { long words[5]; };
struct Owned {
  int id;
  Owned(int id) : id(id) {}
  Owned(Owned &&other) : id(other.id) {}
  ~Owned() {}
};
int table[256];
volatile int source = 1;
struct Worker {
  int id;
  __attribute__((noinline)) Job run(int step, Two two, Large large, Owned owned) {
    int total = step;
    co_await Pause{};
    for (int i = 0; i < 256; i++) total += table[i];
    co_await Pause{};
    probe(total + two.b + large.words[step] + owned.id);
  }
};
void *resting;
int main() {
  for (int &entry : table) entry = source;
  Worker worker{9};
  resting = worker.run(source + 2, {source, source + 3}, {{1, 2, 3, 4, 5}}, source + 5).frame;
  __builtin_coro_resume(resting);
  probe(0);
  __builtin_coro_resume(resting);
  __builtin_coro_resume(resting);
}
