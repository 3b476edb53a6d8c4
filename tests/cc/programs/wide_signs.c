// Formulas of 64 bits whose result depends on the sign.
volatile long seen;
__attribute__((noinline)) void note(long v) { seen = v; }

__attribute__((noinline)) long mix(long debt, long asset) {
  long eighth = debt >> 3, share = debt / asset, rest = debt % asset;
  int is_less = debt < asset, is_more = asset < debt;
  int is_below = (unsigned long)debt < (unsigned long)asset;
  int is_above = (unsigned long)asset < (unsigned long)debt;
  note(1); // SHOWS eighth = -126; share = -143; rest = -2; is_less = 1; is_more = 0; is_below = 0; is_above = 1
  return debt ^ asset;
}

__attribute__((noinline)) long split(unsigned long huge, unsigned long small) {
  unsigned long times = huge / small, left = huge % small, none = small / huge;
  int ones = __builtin_popcountl(huge), zeros = __builtin_clzl(small);
  int half = (int)huge >> 1, third = (int)huge / 3;
  note(2); // SHOWS times = 2635249153387078659; left = 0; none = 0; ones = 57; zeros = 61; half = -502; third = -334
  return huge ^ small;
}

int main(int count, char **words) {
  return mix(-1002 - count, 6 + count) == split(-1002 - count, 6 + count);
}
