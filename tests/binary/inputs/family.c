// Exits with 0 only if its children, its signals and its own traps all behave as without a tracer.
#define _GNU_SOURCE
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>
#define NOINLINE __attribute__((noinline))

volatile int seen, ticks, traps;
static sigjmp_buf escape;
NOINLINE static int twice(int n) { return n * 2; }
NOINLINE static int load(volatile int *address) { return *address; }

static int status_of(pid_t child) {
  int status;
  while (waitpid(child, &status, 0) < 0) {}
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
static void tick(int signal) { ticks++; }
static void trap(int signal) { traps++; }
static void fault(int signal, siginfo_t *info, void *context) {
  unsigned long offset = ((ucontext_t *)context)->uc_mcontext.gregs[REG_RIP] - (long)load;
  siglongjmp(escape, offset < 64 ? 1 : 2);
}
static void *last(void *unused) {
  int planted = PLANT;
  seen = planted; // LAST
  return 0;
}

int main(int argc, char **argv) {
  pid_t child = fork();
  if (child == 0) _exit(twice(argc + 2));
  if (status_of(child) != 6) return 1;
  if ((child = vfork()) == 0) _exit(twice(4));
  if (status_of(child) != 8) return 2;
  char *words[] = {"true", 0};
  if (posix_spawnp(&child, "true", 0, 0, words, environ) || status_of(child)) return 3;

  // A breakpoint that is hit while its signal is blocked makes the kernel drop the handler.
  sigaction(SIGTRAP, &(struct sigaction){.sa_handler = trap, .sa_flags = SA_NODEFER}, 0);
  __asm__ volatile("int3");
  raise(SIGTRAP);
  if (traps != 2) return 4;
  sigaction(SIGSEGV, &(struct sigaction){.sa_sigaction = fault, .sa_flags = SA_SIGINFO}, 0);
  switch (sigsetjmp(escape, 1)) {
  case 0: return load(0) + 5;
  case 2: return 6;
  }
  signal(SIGALRM, tick);
  setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 50}}, 0);
  while (ticks < 5) seen = twice(1);
  setitimer(ITIMER_REAL, &(struct itimerval){0}, 0);

  pthread_t thread;
  pthread_create(&thread, 0, last, 0);
  pthread_exit(0);
}
