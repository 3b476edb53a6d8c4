// `sent` is 100, and `totals.count` 7: both stores were removed, so memory still holds 0.
volatile long seen;
volatile int input = 3;
int sent;
struct { long limit, count; } totals = {5, 0};
__attribute__((noinline)) void send_all(int count) {
  sent = 100;
  totals.count = 7;
  seen = 1; // STOP
  for (int i = 0; i < count; i++) seen = i;
  seen = 2;
  sent += count;
  totals.count += count;
}
int main(void) { send_all(input); return sent != 103; }
