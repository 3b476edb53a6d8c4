//! `dbgkeep repair`, and `cc` on the builds that only a link can finish.

mod cargo;
mod clang;
mod doubts;

use dbgkeep_testkit::Scratch;
use serde_json::{Value, json};

use crate::shell::succeeds;

const HEADER: &str = "struct Pair { int low, high; };\nvoid note(long);\nint twice(int);\nint invoice(int, int, int);\n";
/// In the frame of `invoice`, during its first call, `net` is 18. Both files have a `helper` and a `counter`.
const SUM: &str = r#"#include "sum.h"
#include "bias.h"
static int counter;
__attribute__((noinline)) static int helper(int unused, int x) { counter += x; note(x); return counter; }
__attribute__((noinline)) int invoice(int a, int b, int c) {
  int net = a + BIAS + b;
  int dead = (a > b ? a : b) + 1 + SPARE;
  struct Pair pair = {b, c};
  note(1);
  switch (a) { case 0: note(7); break; case 1: note(9); break; case 2: note(11); note(2); break; case 3: note(c); break; case 4: note(b); }
  return net + c + 4 + helper(net, pair.low) + helper(a, twice(c));
}
"#;
const MAIN: &str = r#"#include "sum.h"
volatile long seen;
volatile int in = 1;
static int counter;
__attribute__((noinline)) static int helper(int x, int y) { return counter += x * y; }
__attribute__((noinline)) void note(long v) { seen = v; }
int twice(int v) { int sum = v + v; note(v); return sum; }
int main(void) { return invoice(in, in + 1, in + 2) + helper(in, in) == 0; }
"#;
const IN_INVOICE: [&str; 4] = ["break note", "run", "up", "info locals"];

fn project() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("sum.h", HEADER);
    scratch.write(
        "bias.h",
        "#define BIAS 15\n#ifndef SPARE\n#define SPARE 100\n#endif\n",
    );
    scratch.write("sum.c", SUM);
    scratch.write("main.c", MAIN);
    scratch
}

fn write_database(scratch: &Scratch, flags: &str) {
    let entry = |file| json!({"directory": scratch.path(""), "file": file, "command": format!("clang-22 -g -O2 {flags} -c {file}")});
    scratch.write(
        "compile_commands.json",
        json!(["sum.c", "main.c"].map(entry)).to_string(),
    );
}

/// Makes `app` and its compilation database.
fn build(scratch: &Scratch, flags: &str, link_flags: &str) {
    write_database(scratch, flags);
    let compiler = format!("clang-22 -g -O2 {flags}");
    succeeds(
        scratch,
        &format!("{compiler} -c sum.c main.c; {compiler} -w {link_flags} sum.o main.o -o app"),
    );
}

#[track_caller]
fn repair(scratch: &Scratch, words: &str) -> Value {
    succeeds(
        scratch,
        &format!("$0 repair --format json {words} >summary.json"),
    );
    serde_json::from_str(&scratch.read("summary.json")).unwrap()
}

/// Empty if the function was not skipped.
fn reason<'a>(summary: &'a Value, function: &str) -> &'a str {
    let mut skipped = summary["skipped"].as_array().unwrap().iter();
    let found = skipped.find(|it| it["function"].as_str().unwrap().contains(function));
    found.map_or("", |it| it["reason"].as_str().unwrap())
}
