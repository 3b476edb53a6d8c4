// At the call of `before`, `got` has no value: it is declared afresh in each iteration.


int more(void), get(void);
void before(void), put(int);
void pump(void) {
  for (;;) {
    if (!more()) break;
    before();
    int got = get();
    put(got);
  }
}
