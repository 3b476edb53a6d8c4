// Statics that the optimiser removes, and one that stays.
void note(long v);

void tally(long step) {
  static long unread;
  static const char *const names[] = {"one", "two"};
  static long total;
  unread = step;
  total += step;
  note((long)names[0]);
  note((long)names[1] + total);
}
