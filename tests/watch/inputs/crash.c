// Follows a null pointer, three calls deep. With an argument it crashes only while that file is missing.
#include <stdio.h>

struct node { int weight; struct node *next; };

__attribute__((noinline)) int weigh(struct node *node, int hops) {
    int sum = 0;
    for (int hop = 0; hop < hops; hop++) {
        sum += node->weight;
        node = node->next;
    }
    return sum;
}

__attribute__((noinline)) int visit(struct node *list, int extra) {
    int hops = extra * 2 + 1;
    int budget = hops * 50;
    printf("visiting\n");
    return weigh(list, hops) + 1;
}

int main(int argc, char **argv) {
    struct node last = {5, NULL}, first = {argc * 0 + 4, &last};
    int wanted = argv[0] ? 3 : 0;
    if (argc > 1 && !fopen(argv[1], "wx"))
        return 0;
    return visit(&first, wanted) + 1;
}
