// Calls that the optimiser moves, removes or replaces, and memory that lags behind the source.
#include <errno.h>
#include <setjmp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define APART __attribute__((noinline))
static int mode;

APART int square(int number) { return number * number; }

// `*total` stays in a register while the loop runs.
APART void accumulate(int *restrict total, int count) {
    for (int step = 1; step <= count; step++) {
        *total += step;
        int seen = *total;
        printf("step\n"); // promoted
    }
}

// `square` is called once, before the loop.
APART void hoist(int base, int count) {
    for (int step = 0; step < count; step++) {
        errno = 0;
        int seen = square(base) + step + 2 + errno;
        printf("%d\n", seen); // hoisted
    }
}

// Nothing is allocated.
APART int allocate(int value) {
    int *cell = malloc(sizeof *cell);
    *cell = value;
    int seen = *cell + 1;
    free(cell);
    return seen; // allocated
}

APART void fetch(int *into) { *into = 5; }

// The store of 0 is dead, and the second time `fetch` stores what the slot already holds.
APART void overwrite(int count) {
    for (int round = 0; round < count; round++) {
        int seen = 0;
        fetch(&seen);
        printf("%d\n", seen); // overwritten
    }
}

// `mode` becomes a flag of one byte.
APART void toggle(void) {
    int seen = mode;
    printf("%d\n", seen); // flag
    mode = 9;
}

APART int interpret(const unsigned char *program) {
    static void *const labels[] = {&&add, &&stop};
    int seen = 70;
    goto *labels[*program++];
add:
    seen += 1; // jumped
    goto *labels[*program++];
stop:
    return seen;
}

// The recursion becomes a loop.
APART int sum_down(int from, int sum) {
    int seen = sum + from;
    if (from == 2) // looped
        return seen;
    return sum_down(from - 1, seen);
}

// `local` has no address, so what is computed from that cannot be known.
APART int hash(int local) {
    uintptr_t seen = (uintptr_t)&local * 31;
    return local; // hashed
}

static jmp_buf landing;

APART void fail(int code) { longjmp(landing, code); }

APART void retry(int base) {
    int code = setjmp(landing);
    int seen = base + code;
    printf("try\n"); // landed
    if (code < 2)
        fail(code + 1);
}

int main(int argc, char **argv) {
    int total = 0, sum = 0;
    unsigned char program[] = {argc - 1, 0, 0, 1};
    accumulate(&total, argc + 2);
    hoist(argc + 2, argc + 2);
    sum += allocate(argc + 40);
    overwrite(argc + 1);
    toggle();
    toggle();
    sum += interpret(program);
    sum += sum_down(argc + 3, argc - 1);
    printf("%d\n", sum + hash(argc) + total);
    retry(argc + 19);
}
