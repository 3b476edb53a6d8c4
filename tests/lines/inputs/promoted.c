// Each loop keeps its sum in a register, and stores it once, at the end.
extern long total;
_Thread_local long per_thread;
long plain;

static inline long scaled(long x) { return x * 3; }

__attribute__((noinline)) long of_other_unit(const int *v, int n) {
  long last = 0;
#pragma nounroll
  for (int i = 0; i < n; i++) {
    total += v[i] ^ last;
    last = scaled(last + v[i]);
  }
  return last;
}

__attribute__((noinline)) long of_thread(const int *v, int n) {
  long last = 0;
#pragma nounroll
  for (int i = 0; i < n; i++) {
    per_thread += v[i] ^ last;
    last = scaled(last + v[i]);
  }
  return last;
}

__attribute__((noinline)) long of_this_unit(const int *v, int n) {
  long last = 0;
#pragma nounroll
  for (int i = 0; i < n; i++) {
    plain += v[i] ^ last;
    last = scaled(last + v[i]);
  }
  return last;
}

int main(int count, char **words) {
  int v[] = {count, 2, 3, 4}, n = 3 + count;
  return of_other_unit(v, n) + of_thread(v, n) + of_this_unit(v, n) == 0;
}
