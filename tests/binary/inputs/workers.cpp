// A library with threads, exceptions and thread-local data. Building it with another PLANT stands in
// for wrong debug info: `planted` and `local_calls` differ, and nothing else does.
#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <stdexcept>
#include <thread>
#include <vector>
#define NOINLINE __attribute__((noinline))

volatile long seen;
NOINLINE static void note(long v) { seen = v; }
thread_local int local_calls;
static std::atomic<int> tickets, spinning;

NOINLINE static void check(int n) {
  if (n % 50 == 49) throw std::runtime_error("odd one");
}
// Each thread has its own slice, and is deterministic but for its ticket.
NOINLINE static void slice(int worker) {
  int ticket = tickets++;
  note(ticket);
  for (int i = 0; i < 200; i++) {
    try {
      check(i);
    } catch (const std::exception &) {
      note(worker);
    }
  }
  int planted = worker == 2 ? PLANT : 0;
  local_calls = planted;
  note(planted); // PLANTED
}

// Who takes which job is up to the schedule.
struct Pool {
  std::mutex mutex;
  std::condition_variable wake;
  std::deque<int> jobs;
  bool is_closed = false;
};
NOINLINE static void serve(Pool &pool) {
  long total = 0;
  for (;;) {
    std::unique_lock lock(pool.mutex);
    pool.wake.wait(lock, [&] { return pool.is_closed || !pool.jobs.empty(); });
    if (pool.jobs.empty()) break;
    int job = pool.jobs.front();
    pool.jobs.pop_front();
    lock.unlock();
    total += job;
    note(total);
    std::this_thread::yield();
  }
}

extern "C" int run_workers() {
  std::vector<std::thread> threads;
  Pool pool;
  for (int worker = 0; worker < 3; worker++) threads.emplace_back(slice, worker);
  for (int worker = 0; worker < 2; worker++) threads.emplace_back(serve, std::ref(pool));
  threads.emplace_back([] { spinning = 1; });
  while (!spinning) {}
  for (int job = 1; job <= 6; job++) {
    std::lock_guard lock(pool.mutex);
    pool.jobs.push_back(job);
    pool.is_closed = job == 6;
    pool.wake.notify_all();
  }
  for (auto &thread : threads) thread.join();
  int finished = PLANT;
  note(finished); // FINISHED
  return 0;
}
