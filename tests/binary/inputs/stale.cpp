// The first store in each function is deleted, since the last overwrites it. The marked lines
// should show the value that it stores.
#define NOINLINE __attribute__((noinline))
volatile long seen;
volatile int input = 3;
int sent;
namespace net { int lost; }
thread_local int calls = 40;
struct Job { int id, state; };

NOINLINE void global(int count) {
  sent = 100;
  net::lost = 7;
  calls = 41;
  seen = 1; // GLOBAL
  sent += count;
  net::lost += count;
  calls += count;
}
NOINLINE void pointer(Job *job, int *total, int count) {
  job->state = 5;
  seen = 2; // POINTER
  job->state += count;
  *total = 9;
  seen = 3; // SCALAR
  *total += count;
}
NOINLINE void reference(Job &job, int count) {
  job.state = 6;
  seen = 4; // REFERENCE
  job.state += count;
}
NOINLINE int counter(int count) {
  static thread_local int total = 1;
  total = 20;
  seen = 5; // STATIC
  total += count;
  asm volatile("" : : "r"(&total) : "memory");
  return 0;
}
int main() {
  Job job = {1, 2};
  int total = 0;
  global(input);
  pointer(&job, &total, input);
  reference(job, input);
  counter(input);
  return sent + net::lost + calls + job.state + total == 0;
}
