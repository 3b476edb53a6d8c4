// Flags that steer a loop are in a register as one bit, or as their opposite, or only in the path.
volatile int input[4] = {1, 5, 2, 9};
volatile int sink;
extern "C" __attribute__((noinline)) void stop() { sink = 0; }
__attribute__((noinline)) void emit(int v) { sink = v; }

__attribute__((noinline)) int scan(int n) {
  bool seen = false;
  for (int i = 0; i < n; i++) {
    int v = input[i];
    if (v == 5) seen = true;
    emit(v);
    if (v == 9)
      stop(); // SHOWS seen = true; i = 3
  }
  if (!seen) emit(0);
  return n;
}

__attribute__((noinline)) int search(int n, int wanted) {
  bool found = false;
  for (int i = 0; i < n; i++) {
    emit(i);
    if (input[i] == wanted) found = true;
  }
  if (!found)
    stop(); // SHOWS found = false
  return n;
}

int main(int argc, char **) { return scan(argc + 3) + search(argc + 3, argc + 6) != 8; }
