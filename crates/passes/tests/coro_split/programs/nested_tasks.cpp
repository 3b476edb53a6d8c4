// A tree of tasks, with partial results of expressions waiting in the frame.
#include "support.h"

Task tree(int depth) {
  if (!depth) co_return co_await Park{1};
  Noisy level(depth);
  co_return fail_if(false, depth) * co_await tree(depth - 1) + co_await tree(depth - 1);
}

int main() {
  tree(3).print();
  return 0;
}
