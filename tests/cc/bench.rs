//! Small runs of `bench/debuggers`, which counts what gdb and lldb show.

use dbgkeep_testkit::{Scratch, repository_path};
use serde_json::Value;

use crate::DBGKEEP;

/// With `SWAPPED` the code is the same, but the debug info confuses two variables and lacks a third.
const SOURCE: &str = "\
#ifdef SWAPPED
#define PAIR(left, right) long right, long left
#define FIRST right
#define SECOND left
#define HIDDEN __attribute__((nodebug))
#else
#define PAIR(left, right) long left, long right
#define FIRST left
#define SECOND right
#define HIDDEN
#endif
volatile long sink = 20;
__attribute__((noinline)) void note(long value) { sink = value; }
__attribute__((noinline)) long work(PAIR(left, right)) {
  long never_set;
  HIDDEN long kept = sink;
  long total = FIRST + 15 + SECOND;
  note(0);
  note(FIRST);
  return total + kept + 4 + FIRST * SECOND;
}
int main(void) { return work(sink + 1, sink + 2) == 0; }
";

/// The bench's exit status, and its result for gdb and for lldb.
fn bench(scratch: &Scratch, launcher: &str) -> (Option<i32>, Vec<Value>) {
    let output = std::process::Command::new("python3")
        .arg("-B")
        .arg(repository_path("bench/debuggers"))
        .args(["a b.c", "--debugger=gdb", "--debugger=lldb-22"])
        .args(["--json=out.json", "--dbgkeep", launcher])
        .env("BENCH_CACHE", "cache")
        .current_dir(scratch.path(""))
        .output()
        .unwrap();
    let messages = String::from_utf8_lossy(&output.stderr);
    assert!(!messages.to_lowercase().contains("error"), "{messages}");
    let results: Vec<Value> = serde_json::from_str(&scratch.read("out.json")).unwrap();
    assert_eq!(results.len(), 2);
    (output.status.code(), results)
}

fn findings<'a>(result: &'a Value, kind: &str, view: &str) -> Vec<&'a Value> {
    let all = result["findings"].as_array().unwrap().iter();
    all.filter(|finding| finding["kind"] == kind && finding["view"] == view)
        .collect()
}

#[test]
fn the_bench_passes_the_repair_and_catches_a_false_one() {
    let scratch = Scratch::new();
    scratch.write("a b.c", SOURCE);
    let (status, results) = bench(&scratch, DBGKEEP);
    assert_eq!(status, Some(0));
    for result in &results {
        for view in ["breakpoints", "backtraces"] {
            let gained = findings(result, "gained", view);
            let is_total = |it: &&Value| it["variable"] == "total" && it["repaired"] == "58";
            assert!(gained.iter().any(is_total), "{result:#}");
            assert_eq!(result["counts"][view]["repaired_wrong"], 0);
        }
        // `left`, `right`, `kept` and `total` at two calls; the references disagree on `never_set`.
        assert_eq!(result["counts"]["backtraces"]["values"], 8, "{result:#}");
    }

    scratch.script("liar", "shift; exec \"$@\" -DSWAPPED");
    let (status, results) = bench(&scratch, "./liar");
    assert_eq!(status, Some(1));
    for result in &results {
        for view in ["breakpoints", "backtraces"] {
            let is_swapped = |it: &&Value| {
                it["variable"] == "left" && it["expected"][0] == "21" && it["repaired"] == "22"
            };
            let wrong = findings(result, "newly wrong", view);
            assert!(wrong.iter().any(is_swapped), "{result:#}");
            let lost = findings(result, "lost", view);
            assert!(lost.iter().any(|it| it["variable"] == "kept"), "{result:#}");
        }
    }
}
