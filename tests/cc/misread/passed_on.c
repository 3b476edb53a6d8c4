// In `store`, `table` is `entries` and `key` is 41. Both reach it through code that is inlined into `put`.
#include <unistd.h>

int entries[8];
volatile int seed = 41, sink;

__attribute__((noinline)) void flush(void) {
  sink = getpid();
}

// Far from `main`, so that an address that is worked out in the wrong frame is off by pages.
__attribute__((noinline, aligned(16384))) void store(int *table, long key) {
  table[0] = sink = key;
  flush();
  sink = 0; // STOP
}

static inline void put_checked(int *table, long key) {
  store(table, key);
  sink = 0;
}

__attribute__((noinline, aligned(16384))) long put(int *table, long key) {
  long before = seed + 1000;
  put_checked(table, key);
  return before;
}

int main(void) {
  long key = seed;
  return put(entries, key) + key;
}
