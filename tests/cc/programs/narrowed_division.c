volatile long seen;
__attribute__((noinline)) void note(long v) { seen = v; }
#define NOINLINE __attribute__((noinline))

NOINLINE int bucket(int key) {
  int page = key / 64;
  note(1); // SHOWS page = -10
  return key >= 0 && key < 1000 ? page : -1;
}
volatile int input = -700;
int main(void) { return bucket(input) != -1; }
