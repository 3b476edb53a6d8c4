#include <vector>

namespace geometry {
struct Base { int id; };
struct Box : Base { long width; };

template <typename T> __attribute__((noinline)) long total(const std::vector<T> &boxes, Box extra) {
  long sum = extra.id;
  for (const T &box : boxes) sum += box.width;
  return sum + extra.width;
}
} // namespace geometry

int main(int argc, char **) {
  std::vector<geometry::Box> boxes(argc + 2);
  return geometry::total(boxes, {{argc}, 2}) != 3;
}
