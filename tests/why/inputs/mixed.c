volatile long seen;
__attribute__((noinline)) void note(long v) { seen = v; }

static inline void report(long code) {
  note(code);
  note(0);
}
__attribute__((noinline)) long twice(long kept) {
  long later;
  report(kept);
  report(seen);
  // Nothing happens here.
  later = kept + seen;
  return later;
}
int main(int count, char **words) { return twice(count) == 0; }
