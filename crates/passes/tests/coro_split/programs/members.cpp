// Methods as coroutines, virtual ones too.
#include "support.h"

struct Shape {
  long scale = 2;
  virtual Generator sides() { co_yield scale; }
  Generator twice() {
    for (int i = 0; i < 2; i++) {
      Generator inner = sides();
      while (inner.step()) co_yield inner.value();
      scale++;
    }
  }
};
struct Triangle : Shape {
  long lengths[3] = {3, 4, 5};
  Generator sides() override { for (long length : lengths) co_yield length * scale; }
};

int main() {
  Shape().twice().print();
  Triangle().twice().print();
  return 0;
}
