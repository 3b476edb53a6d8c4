// Aborts in a signal handler, in a callback from the C library, in a second thread.
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

static const int table[] = {10, 20, 30};
// No unwinder gets out of a thread that is still in the system call that starts the other.
static _Atomic int is_started;

static void handler(int number) { abort(); }
static int compare(const void *a, const void *b) {
  static __thread long depth;
  const int *row = table;
  depth = 12;
  return *(volatile int *)0;
}
static void *worker(void *unused) {
  double ratio = 2.5;
  int items[2] = {2, 1};
  while (!is_started) {}
  qsort(items, 2, sizeof *items, compare);
  return 0;
}
int main(void) {
  int answer = 42;
  pthread_t thread;
  signal(SIGSEGV, handler);
  pthread_create(&thread, 0, worker, 0);
  is_started = 1;
  pthread_join(thread, 0);
}
