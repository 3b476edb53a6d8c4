// The linker merges `price` with a constant of another object, and so moves `days` away from it. `n` is 28.
#ifdef OTHER
static const int a[4] = {1, 2, 3, 4}, b[4] = {900, 901, 902, 903};
int g(int i) { return a[i]; }
int h(int i) { return b[i]; }
#else
volatile long s;
__attribute__((noinline)) void sink(long v) { s = v; }
static const int price[4] = {1, 2, 3, 4};
static const int days[4] = {31, 28, 31, 30};
__attribute__((noinline)) void other(int i) { sink(price[i]); }
__attribute__((noinline)) void f(long month) {
  int n = days[month - 1];
  sink(n > 30);
  sink(month); // HERE
  sink(month);
}
int main(int c, char **v) { other(c); f(c + 1); }
#endif
