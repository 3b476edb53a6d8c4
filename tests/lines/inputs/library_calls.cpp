// Lines 8 and 9 start in code that is inlined from the library, so a repair takes instructions out of those scopes.
#include <string>
#include <vector>
volatile int seen;
__attribute__((noinline)) void note(int n) { seen = n; }
static void collect(std::vector<int> &all, const std::string &name) {
  for (char letter : name) {
    all.push_back(letter);
    note(all.size());
  }
}
int main(int count, char **words) {
  std::vector<int> all;
  collect(all, words[0]);
  return all.empty();
}
