void out(int);
int gcd(int a, int b) {
  if (b == 0)
    return a;
  int r = a % b;
  out(r);
  return gcd(b, r);
}
