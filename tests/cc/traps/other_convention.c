// The callee keeps no register, so `rbx` no longer holds `a` after the call. `twice` is 42.
volatile long seen;
__attribute__((noinline)) void note(long v) { seen = v; }
__attribute__((preserve_none, noinline)) void wreck(void) {
  __asm__ volatile("mov $1, %%rbx; mov $2, %%r12; mov $3, %%r13; mov $4, %%r14; mov $5, %%r15" ::: "rbx", "r12", "r13", "r14", "r15");
}
void (*volatile __attribute__((preserve_none)) hidden)(void) = wreck;
__attribute__((noinline)) void f(long a) {
  long twice = a * 2;
  note(0);
  note(a);
  hidden();
  note(1); // HERE
  note(2);
}
int main(int count, char **words) { f(count + 20); }
