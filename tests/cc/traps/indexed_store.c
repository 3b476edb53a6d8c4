// The store at an index that may be below zero overwrites `counts[0]`, which held `x`. `x` is 41.
__attribute__((noinline)) int g(int v) { __asm__ volatile("" : "+r"(v)); return v * 41; }
__attribute__((noinline)) int f(unsigned char c, unsigned char d) {
  int counts[26];
  int x = g(1);
  counts[0] = x;
  counts[c - 'a'] = 7;
  g(2);
  g(3); // HERE
  return counts[d - 'a'];
}
int main(int n, char **v) { return f('a' + n - 1, 'a' + n - 1) != 7; }
