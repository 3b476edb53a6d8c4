// The program holds the live copy of `verbosity`, not the library. `level` is 99.
#ifdef MAIN
extern int verbosity; void f(void);
int main(void) { verbosity = 99; f(); }
#else
volatile long s;
__attribute__((noinline)) void sink(long v) { s = v; }
int verbosity = 1;
void f(void) {
  int level = verbosity;
  sink(level > 5); // HERE
  sink(0);
}
#endif
