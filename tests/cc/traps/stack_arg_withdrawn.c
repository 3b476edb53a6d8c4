// `seventh` stays on the stack, where the compiler says it is, and is 777 in a backtrace.
#include <stdlib.h>
volatile long sink;
__attribute__((noinline)) void fill(long *p) { *p = sink; }
__attribute__((noinline)) void emit(long v) { sink = v; if (v == 15) abort(); }
__attribute__((noinline)) long walk(long a, long b, long c, long d, long e, long f, long seventh) {
  long buf;
  fill(&buf);
  for (long i = 0; i < a; i++) {
    emit(b + c + i);
    emit(d + e + f);
    emit(b * d); emit(c * f); emit(e * i);
    if (buf > seventh) emit(i);
  }
  return a;
}
int main(int argc, char **argv) { return walk(argc + 2, 2, 3, 4, 5, 6, 776 + argc); }
