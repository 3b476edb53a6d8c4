// Line 11 is only an inlined call, and has no row of its own.
// A breakpoint there stops before the store of 7, while `port` is 66.
volatile int port;
__attribute__((noinline)) void flush(void) { port = 0; }
static inline void put(int byte) {
  port = byte;
}
int main(int count, char **words) {
  flush();
  put(count + 65);
  put(7);
  flush();
  return 0;
}
