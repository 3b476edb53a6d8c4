#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

volatile long seen;
static void *wait_for_ever(void *unused) {
  for (;;) pause();
}
static void count(int signal) { seen += signal; }

int main(int argc, char **argv) {
  pthread_t thread;
  signal(SIGUSR1, count);
  raise(SIGUSR1);
  if (seen != SIGUSR1) return 9;
  if (!strcmp(argv[1], "crash")) *(volatile int *)(long)argc = 0;
  if (!strcmp(argv[1], "fork") && fork() >= 0) wait_for_ever(0);
  if (!strcmp(argv[1], "thread")) pthread_create(&thread, 0, wait_for_ever, 0);
  if (!strcmp(argv[1], "spin"))
    for (;;) seen++;
  return 0;
}
