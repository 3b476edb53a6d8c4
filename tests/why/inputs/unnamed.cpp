void note(long), next(long *);
static void pass_on(long, long used) { note(used); }
long relay(long *cell) {
  long first = *cell;
  pass_on(first, first);
  next(cell);
  return *cell;
}
