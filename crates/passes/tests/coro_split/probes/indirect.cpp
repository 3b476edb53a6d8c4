// Variables that change behind the coroutine's back: in inlined calls, through pointers, and in
// loops without calls. It is read as stale.cpp is.
#include "mini_coro.h"
volatile int source = 10, sink;
int table[64];
__attribute__((noinline, optnone)) void use(int) noexcept {}
struct Cell {
  int value;
  void set(int next) { value = next; }
};
__attribute__((noinline)) Job work(int n) {
  Cell cell{1};
  int aliased = 2, *alias = &aliased, sum = 0, row[4] = {};
  auto assign = [&](int next) { aliased = next; };
  co_await Pause{};
  cell.set(source);
  sink = 1;            // AT cell.value=10 aliased=2
  cell.set(source + 1);
  *alias = source + 2;
  sink = 2;            // AT cell.value=11 aliased=12
  assign(source + 3);
  sink = 3;            // AT aliased=13
  assign(source + 4);
  __builtin_memset(row, 0xff, sizeof row);
  sink = 4;            // AT aliased=14 row[2]=-1
  sink = 0;
  for (int i = 0; i < 4; i++) row[i] = i + n;
  for (int i = 0; i < n * 8; i++) sum += table[i] + 1;
  for (int i = 0; i < n; i++) *alias += i;
  sink = 5;            // AT row[2]=6 sum=32 aliased=20
  sum = aliased = row[2] = 0;
  cell.set(0);
  probe(1);            // AT sum=0 aliased=0 row[2]=0 cell.value=0
  co_await Pause{};
  use(cell.value + sum + row[n - 1]);
}
int main() {
  table[source + 50] = 1;
  Job j = work(source - 6);
  __builtin_coro_resume(j.frame);
  __builtin_coro_resume(j.frame);
}
