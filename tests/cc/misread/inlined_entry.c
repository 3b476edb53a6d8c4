// `node` of the inlined `visit` is in rdi, where `walk` got another. It has no entry value.
struct node { struct node *next; long value; };
volatile long seen;
__attribute__((noinline)) void finish(struct node *last) { seen = last->value; }
static inline void visit(struct node *node) {
  seen = node->value; // STOP
  seen = node->value + 1;
}
__attribute__((noinline)) void walk(struct node *first) {
  struct node *second = first->next;
  seen = 0;
  visit(second);
  finish(second);
}
int main(void) {
  struct node b = {0, 2}, a = {&b, 1};
  walk(&a);
  return seen != 2;
}
