// `size` is an entry value in the constructor. Its one caller names it by an alias, and passes on
// an entry value of its own, which `main` supplies.
struct Box { explicit Box(int size); };
void note();
#ifdef LIBRARY
volatile int sink;
__attribute__((noinline)) void note() { sink = 1; }
Box::Box(int size) { sink = size; asm volatile("" ::: "rsi"); note(); sink = 2; }
#else
extern volatile int sink;
__attribute__((noinline)) void pack(int size) { sink = size; Box box(size); sink = 3; }
int main() { pack(41); }
#endif
