//! What pointers point to, globals, and thread-local variables.

use serde_json::json;

use crate::{
    build_pair, confirm_in_gdb, confirm_in_lldb, dbgkeep, finding, marked_line, run, scratch_with,
    validate,
};

#[test]
fn memory_that_misses_a_deleted_store_is_wrong() {
    let scratch = scratch_with(&["stale.cpp"]);
    for compiler in ["clang++-22", "clang++-22 -no-pie -fno-pie"] {
        build_pair(&scratch, compiler, "stale.cpp");
        let result = validate(&scratch, "");
        for (marker, variable, shown, expected) in [
            ("GLOBAL", "sent", "0", "100"),
            ("GLOBAL", "net::lost", "0", "7"),
            ("GLOBAL", "calls", "40", "41"),
            ("POINTER", "job->state", "2", "5"),
            ("SCALAR", "*total", "0", "9"),
            ("REFERENCE", "job.state", "8", "6"),
            ("STATIC", "total", "1", "20"),
        ] {
            let found = finding(
                &result,
                variable,
                marked_line(&scratch, "stale.cpp", marker),
            );
            assert_eq!([&found["shown"], &found["expected"]], [shown, expected]);
            if compiler == "clang++-22" {
                confirm_in_gdb(&scratch, "fast", found);
            }
        }
    }
    let result = validate(&scratch, "--debugger lldb");
    for (marker, variable) in [("GLOBAL", "net::lost"), ("POINTER", "job->state")] {
        let line = marked_line(&scratch, "stale.cpp", marker);
        confirm_in_lldb(&scratch, "fast", finding(&result, variable, line));
    }
}

#[test]
fn what_is_no_object_is_not_compared() {
    let scratch = scratch_with(&["dangling.c"]);
    for compiler in ["clang-22", "clang-16 -no-pie", "gcc"] {
        build_pair(&scratch, compiler, "dangling.c");
        let result = validate(&scratch, "--debugger lldb");
        assert_eq!(result["wrong"], json!([]), "{compiler}: {result:#}");
        assert!(result["compared"].as_u64() > Some(100), "{result:#}");
    }
}

#[test]
fn a_parameter_that_the_reference_has_wrong_is_left_out() {
    let scratch = scratch_with(&["coroutine.cpp"]);
    build_pair(&scratch, "clang++-22 -std=c++20", "coroutine.cpp");
    let repair = |arguments| {
        let command = format!("cc clang++-22 -std=c++20 -g coroutine.cpp {arguments}");
        assert_eq!(dbgkeep(&scratch, &command).code, Some(0));
    };
    repair("-O2 -o fast");
    let result = validate(&scratch, "");
    let is_step = |it: &serde_json::Value| it["variable"] == "step";
    assert!(!result["wrong"].as_array().unwrap().iter().any(is_step));
    assert!(result["left_out"]["faulty_reference"].as_u64() > Some(0));
    let warning = result["warnings"][0].as_str().unwrap();
    assert!(
        warning.starts_with("`step` in the coroutine count"),
        "{warning}"
    );

    // As the warning advises. The stock build of the reference then stands accused itself.
    std::fs::rename(scratch.path("slow"), scratch.path("fast")).unwrap();
    repair("-O0 -o slow");
    let result = validate(&scratch, "");
    let step = finding(&result, "step", 18);
    assert_eq!([&step["shown"], &step["expected"]], ["5", "6"]);
}

#[test]
fn a_class_that_another_unit_defines_is_compared() {
    let scratch = scratch_with(&[]);
    scratch.write("job.h", "struct Job { Job(int); int state; };");
    scratch.write(
        "job.cpp",
        "#include \"job.h\"\nJob::Job(int n) : state(n) {}",
    );
    let main = "#include \"job.h\"
        int main() {
          Job job(PLANT);
          return 0;
        }";
    scratch.write("main.cpp", main);
    for (plant, name) in [(8, "fast"), (7, "slow")] {
        let command = format!("clang++-22 -g -DPLANT={plant} main.cpp job.cpp -o {name}");
        run(&scratch, &command);
    }
    let result = validate(&scratch, "");
    confirm_in_gdb(&scratch, "fast", finding(&result, "job.state", 4));
}
