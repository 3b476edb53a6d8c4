// A returned object lives in its caller's slot, and `this` of an inlined method points at a promoted object.
#include <string>
volatile long sink, input = 3;
extern "C" __attribute__((noinline)) void stop() { sink = 0; }

struct Report {
  long rows, errors, bytes;
  std::string title;
};
__attribute__((noinline, weak)) void count(Report &report) { report.rows = input + 1; }

__attribute__((noinline)) Report summarize(long errors) {
  Report report{};
  report.errors = errors;
  count(report);
  stop(); // SHOWS report.rows = 4; report.errors = 3
  report.bytes = 9;
  return report;
}

struct Cursor {
  long line, column;
  void advance(long by) {
    column += by;
    stop(); // SHOWS this->column = 8
  }
};

__attribute__((noinline)) long walk(long by) {
  Cursor cursor{1, 5};
  cursor.advance(by);
  return cursor.line * cursor.column;
}

int main() { return summarize(input).rows != 4 || walk(input) != 8; }
