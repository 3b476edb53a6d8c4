// The lambda is inlined a dozen times, under long names, and loses `bias` alike in each copy.

#include <algorithm>
#include <vector>
int score(int, int);
void order(std::vector<int> &v, int bias) {
  std::sort(v.begin(), v.end(), [&](int a, int b) {
    return score(a, bias) < score(b, bias);
  });
}
