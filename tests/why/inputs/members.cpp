void note(long);
struct Meter {
  int gain;
  int read(int raw) const {
    note(raw);
    return raw * gain;
  }
};
int measure(int gain) { return Meter{gain}.read(3); }
