// `out` is built in the caller's slot, and holds a value at the call of `step`.


#include <string>
void use(const std::string &);
void step(int);
std::string join(int n) {
  std::string out = "[";
  for (int i = 0; i < n; i++)
    out += 'x';
  use(out);
  step(n);
  return out;
}
