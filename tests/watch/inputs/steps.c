// For a debugger: a loop without calls, recursion, and with an argument a signal and threads.
#include <pthread.h>
#include <signal.h>
#include <stdio.h>

int finished, errno_copy;

__attribute__((noinline)) int scan(const int *items) {
    int total = 0;
    for (int index = 0; items[index] >= 0; index++) {
        int offset = index * 3;
        total += items[index]; // scan
    }
    return total;
}

__attribute__((noinline)) void deep(int depth) {
    int mark = depth * 100 + 7;
    if (depth > 0)
        deep(depth - 1);
    puts("back");
    puts("again"); // deep
}

static void handle(int signal) { puts("handled"); }

static void *work(void *argument) {
    long number = (long)argument;
    long code = number * 10 + 4;
    puts("working");
    puts("worked"); // worker
    return NULL;
}

int main(int argc, char **argv) {
    int items[64];
    for (int at = 0; at < 64; at++)
        items[at] = at < 60 ? at : -1;
    printf("%d\n", scan(items));
    deep(argc + 2);
    if (argc > 1) {
        pthread_t threads[2];
        signal(SIGUSR1, handle);
        raise(SIGUSR1);
        for (long at = 0; at < 2; at++)
            pthread_create(&threads[at], NULL, work, (void *)(at + 1));
        for (int at = 0; at < 2; at++)
            pthread_join(threads[at], NULL);
        finished = 1;
        puts("finished");
    }
    return errno_copy;
}
