int risky(int);
void note(int);

int guarded(int start) {
  int kept = start * 3;
  try {
    int result = risky(kept);
    kept += result;
    note(risky(kept));
  } catch (int code) {
    note(kept + code);
  }
  return kept;
}
