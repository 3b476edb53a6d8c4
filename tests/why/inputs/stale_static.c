volatile long seen;
__attribute__((noinline)) long step(long n) {
  static long total;
  long old = total;
  total = n;
  seen = 6;
  seen = 7;
  total = n * 3;
  return old;
}
int main(int count, char **words) { return step(count + 4) + step(count) == 0; }
