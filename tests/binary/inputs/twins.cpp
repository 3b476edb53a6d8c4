// Built in three parts. Parts 1 and 2 each have a `helper`, and only the first has a call site that supplies `x`.
int next(); void use(int); int a(int); int b();
#if PART != 3
__attribute__((noinline)) static int helper(int x) {
  use(x); next();
  return next() + 1;
}
#endif
#if PART == 1
int a(int k) { return helper(k) + k; }
#elif PART == 2
int b() { return helper(next()) + 1; }
#else
volatile int v; int next() { return ++v; } void use(int x) { v = x; }
int main() { return a(v) + b() == 0; }
#endif
