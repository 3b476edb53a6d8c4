// Serves until its input ends, on two threads, and then says whether its sums were right.
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

static volatile int is_done;

__attribute__((noinline)) long handle(long request) {
    long echo = request * 3;
    usleep(200);
    return request + 1; // handle
}

static void *serve(void *unused) {
    long next = 0, rounds = 0;
    while (!is_done) {
        next = handle(next);
        rounds++; // serve
    }
    return (void *)(next - rounds);
}

int main(void) {
    pthread_t threads[2];
    void *errors[2];
    for (int at = 0; at < 2; at++)
        pthread_create(&threads[at], NULL, serve, NULL);
    puts("ready");
    fflush(stdout);
    while (getchar() != EOF) {}
    is_done = 1;
    for (int at = 0; at < 2; at++)
        pthread_join(threads[at], &errors[at]);
    puts(errors[0] || errors[1] ? "wrong" : "right");
}
