// Values that optimised code never computes, carries round loops in other forms, or keeps in no memory.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum colour { RED, GREEN, BLUE };
struct point { int x, y; };
struct shape { char name[8]; struct point corner; enum colour colour; unsigned filled : 1; double area; };

__attribute__((noinline)) void consume(long value) { printf("consumed %ld\n", value); }

static int twice(int number) {
    int doubled = number * 2;
    return doubled; // twice
}

// The loop becomes a formula.
__attribute__((noinline)) long triangle(int count) {
    long total = 0;
    for (int step = 0; step < count; step++) {
        int unused = step * step;
        total += step; // triangle
    }
    return total;
}

// The loop is vectorised.
__attribute__((noinline)) int weigh(const int *items, int count) {
    int sum = 0;
    for (int index = 0; index < count; index++) {
        int weight = twice(items[index]) + index;
        sum += weight; // weigh
    }
    return sum;
}

__attribute__((noinline)) int price(int amount, int rate) {
    int gross = amount * rate;
    int net = gross - twice(rate); // inlined-call
    consume(gross);
    consume(net + 1); // price
    return 0; // price-end
}

__attribute__((noinline)) void draw(int size) {
    struct shape shape = {"box", {size, size + 1}, BLUE, 1, size * 1.5};
    struct point *corner = &shape.corner;
    const char *label = "a \"label\"";
    char buffer[16] = {0};
    corner->x += 10;
    snprintf(buffer, sizeof buffer, "<%d>", corner->x);
    consume(strlen(buffer) + shape.corner.y); // draw
}

__attribute__((noinline)) int descend(int depth) {
    int mark = depth * 100 + 7;
    if (depth > 0)
        consume(descend(depth - 1));
    return depth; // descend
}

// The first argument is removed, and the second passed as what it points at.
__attribute__((noinline)) static int narrow(int ignored, const struct point *point) {
    consume(point->y); // narrow
    return 0;
}

int main(int argc, char **argv) {
    int items[40];
    for (int at = 0; at < 40; at++)
        items[at] = at * 3 + argc;
    consume(triangle(argc + 5));
    consume(weigh(items, 39 + argc));
    price(argc + 6, argc + 2);
    draw(argc + 3);
    descend(argc + 1);
    struct point point = {argc + 20, argc + 30};
    narrow(argc + 40, &point);
    return 0;
}
