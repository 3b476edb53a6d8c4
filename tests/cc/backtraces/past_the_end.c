// The loop reads past its array, into a page that is not mapped, when `i` is `LENGTH`.
#include <sys/mman.h>
volatile int size = 2000;

__attribute__((noinline)) int sum(const int *items, int count) {
  int total = 0;
  for (int i = 0; i < count; i++)
    total += items[i];
  return total;
}

int main(void) {
  char *pages = mmap(0, 8192, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  munmap(pages + 4096, 4096);
  return sum((int *)pages + 1024 - LENGTH, size);
}
