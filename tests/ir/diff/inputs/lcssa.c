int hash(const char *s, int n) {
  unsigned h = 5381;
  for (int i = 0; i < n; i++)
    h = h * 33 + s[i];
  return h;
}
