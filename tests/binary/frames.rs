//! Calling frames, callers and lines.

use serde_json::json;

use crate::{build_pair, confirm_in_gdb, finding, run, scratch_with, validate};

#[test]
fn gdb_prints_garbage_for_a_register_that_the_callee_reuses() {
    let scratch = scratch_with(&["clobbered.c"]);
    build_pair(&scratch, "clang-22", "clobbered.c");
    let result = validate(&scratch, "");
    let op = finding(&result, "op", 15);
    assert_eq!([&op["function"], &op["expected"]], ["dispatch", "85"]);
    assert_eq!(op["calling_frame"], true);
    confirm_in_gdb(&scratch, "fast", op);

    // lldb says that the register is not available.
    let result = validate(&scratch, "--debugger lldb");
    assert_eq!(result["wrong"], json!([]), "{result:#}");
    assert!(result["compared_in_calling_frames"].as_u64() > Some(0));
}

#[test]
fn the_backtrace_of_a_crash_is_judged() {
    let scratch = scratch_with(&["clobbered.c"]);
    build_pair(&scratch, "clang-22", "clobbered.c");
    let result = validate(&scratch, "-- crash");
    let mut code = finding(&result, "code", 22).clone();
    assert_eq!(code["expected"], "85");
    // The register holds the id of the process.
    let commands = code["gdb"].as_array_mut().unwrap();
    *commands.last_mut().unwrap() = "print code != 85".into();
    code["shown"] = "1".into();
    confirm_in_gdb(&scratch, "fast", &code);
}

#[test]
fn a_pointer_that_points_nowhere_is_wrong() {
    let scratch = scratch_with(&[]);
    let source = "volatile int seen;
        __attribute__((noinline)) void pair(int a, long b) { seen = a + b; }
        __attribute__((noinline)) void relay(void) { pair(seen, 3); seen = 0; }
        int main(int count, char **words) { relay(); return 0; }";
    scratch.write("wild.c", source);
    build_pair(&scratch, "clang-22", "wild.c");
    let result = validate(&scratch, "");
    let words = finding(&result, "words", 4);
    let facts = ["kind", "shown", "expected"].map(|key| &words[key]);
    assert_eq!(facts, ["pointer", "0x3", "a valid address"]);
    confirm_in_gdb(&scratch, "fast", words);
}

#[test]
fn a_caller_is_wrong_where_calls_from_inlined_wrappers_were_merged() {
    let scratch = scratch_with(&["wrappers.c"]);
    build_pair(&scratch, "clang-22", "wrappers.c");
    let result = validate(&scratch, "");
    let caller = finding(&result, "@caller", 3);
    assert_eq!(caller["shown"], "watch line 8");
    assert_eq!(caller["expected"], "cold line 5, called from watch line 11");
    confirm_in_gdb(&scratch, "fast", caller);
    // lldb names no line for it.
    assert_eq!(validate(&scratch, "--debugger lldb")["wrong"], json!([]));
}

#[test]
fn a_stop_on_a_line_that_never_runs_is_wrong() {
    let scratch = scratch_with(&[]);
    let source = "volatile int seen;
        int main(int count, char **words) {
          if (count > 5)
            seen = 1;
          seen = count;
          return 0;
        }";
    scratch.write("stray.c", source);
    build_pair(&scratch, "clang-22", "stray.c");
    assert_eq!(validate(&scratch, "")["wrong"], json!([]));

    // The second store takes the line of the first, as if the two had been merged.
    let merged = source.replace("seen = count;", "\n#line 4\nseen = count;\n#line 6");
    scratch.write("stray.c", merged);
    run(&scratch, "clang-22 -g -O2 stray.c -o fast");
    let result = validate(&scratch, "");
    let stray = finding(&result, "@line", 4);
    assert_eq!(stray["shown"], "main line 4");
    confirm_in_gdb(&scratch, "fast", stray);
}
