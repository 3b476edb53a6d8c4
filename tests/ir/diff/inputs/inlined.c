int in(void);
static int twice(int a) { return a + in(); }
int g(int x) { return twice(x); }
