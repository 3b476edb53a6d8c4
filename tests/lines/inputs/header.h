static inline int twice(int value) {
  int sum = value * 3;
  return sum ^ (value >> 2);
}
