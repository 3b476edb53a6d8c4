#include <setjmp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

volatile long seen;
volatile int input = 5;
__attribute__((noinline)) void note(long v) { seen = v; }
__attribute__((noinline)) void keep(void *p) { __asm__ volatile("" : : "r"(p) : "memory"); }
#define NOINLINE __attribute__((noinline))

struct padded { char tag; long value; };

NOINLINE void uninitialized(int n) {
  int later;
  long buffer[6];
  struct padded padded;
  keep(buffer);
  keep(&padded);
  buffer[1] = n;
  padded.tag = 1;
  keep(buffer);
  keep(&padded);
  for (int round = 0; round < n; round++) {
    int fresh;
    note(round);
    fresh = round * 3;
    keep(&fresh);
  }
  later = n + 1;
  note(later);
}

NOINLINE void environment(void) {
  uintptr_t stack = (uintptr_t)__builtin_frame_address(0);
  uintptr_t code = (uintptr_t)&note;
  int id = getpid();
  char bytes[sizeof code];
  memcpy(bytes, &code, sizeof code);
  jmp_buf registers;
  keep(bytes);
  if (!setjmp(registers)) keep(registers);
  note(stack + code + id);
}

int table[1000];
NOINLINE long vectorized(int n) {
  long sum = 0;
  for (int i = 0; i < n; i++)
    table[i] = i * 7;
  for (int i = 0; i < n; i++)
    sum += table[i];
  return sum;
}

NOINLINE long leaf(long n) {
  note(n);
  return n + 1;
}
NOINLINE long jumps(long n) { return leaf(n * 2); }
NOINLINE long count_down(long n, long total) {
  if (n == 0) return total;
  note(total);
  return count_down(n - 1, total + n);
}

int main(void) {
  uninitialized(input);
  environment();
  note(vectorized(input * 199));
  note(jumps(input));
  note(count_down(input, 0));
  return 0;
}
