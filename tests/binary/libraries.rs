//! Shared libraries, and the code that cannot be followed.

use dbgkeep_testkit::Scratch;
use serde_json::{Value, json};

use crate::{
    assert_refused, confirm_in_gdb, dbgkeep, finding, json, marked_line, run, scratch_with,
};

const VALIDATE: &str = "validate fast/app --against slow/app --format json";

/// Builds `app` and `libplugin.so` into the folders `fast` and `slow`, with another PLANT in each.
fn build(scratch: &Scratch, library: &str, app: &str) {
    for (folder, flags) in [("fast", "-O1 -DPLANT=8"), ("slow", "-O0 -DPLANT=7")] {
        std::fs::create_dir_all(scratch.path(folder)).unwrap();
        run(
            scratch,
            &format!("{library} {flags} -fPIC -shared -o {folder}/libplugin.so"),
        );
        run(
            scratch,
            &format!("{app} -L{folder} -Wl,-rpath,$ORIGIN -o {folder}/app"),
        );
    }
}

fn variables(result: &Value) -> Vec<&str> {
    let findings = result["wrong"].as_array().unwrap().iter();
    let mut names: Vec<_> = findings
        .map(|it| it["variable"].as_str().unwrap())
        .collect();
    names.sort_unstable();
    names.dedup();
    names
}

#[test]
fn a_library_is_followed_each_time_that_it_is_loaded() {
    let scratch = scratch_with(&["plugin.c", "loader.c"]);
    build(&scratch, "clang-22 -g plugin.c", "clang-22 -g loader.c");
    let result = json(&dbgkeep(&scratch, VALIDATE));
    assert_eq!(result["warnings"], json!([]));
    let line = |marker| marked_line(&scratch, "plugin.c", marker);
    let early = finding(&result, "early", line("CONSTRUCTOR"));
    assert_eq!(early["stops"], 2);
    assert!(
        early["module"]
            .as_str()
            .unwrap()
            .ends_with("fast/libplugin.so")
    );
    confirm_in_gdb(&scratch, "fast/app", early);
    let mut findings = result["wrong"].as_array().unwrap().iter();
    let depth = findings.find(|it| it["variable"] == "depth");
    let depth = depth.unwrap_or_else(|| panic!("{result:#}"));
    assert_eq!([&depth["shown"], &depth["expected"]], ["9", "8"]);
}

#[test]
fn threads_in_a_library_are_paired_and_what_their_schedule_decides_is_left_out() {
    let scratch = scratch_with(&["workers.cpp"]);
    scratch.write(
        "app.c",
        "int run_workers(void); int main(void) { return run_workers(); }",
    );
    build(
        &scratch,
        "clang++-22 -g workers.cpp",
        "clang-22 -g app.c -lplugin",
    );
    let result = json(&dbgkeep(&scratch, &format!("{VALIDATE} --debugger lldb")));
    assert_eq!(result["partial"], false, "{result:#}");
    assert!(result["left_out"]["unstable"].as_u64() > Some(0));
    let line = |marker| marked_line(&scratch, "workers.cpp", marker);
    // The third worker comes to the line after the others have used up the stops of its loop.
    let planted = finding(&result, "planted", line("PLANTED"));
    assert_eq!(
        (&planted["thread"], &planted["shown"]),
        (&json!(4), &json!("8"))
    );
    confirm_in_gdb(&scratch, "fast/app", planted);
    finding(&result, "local_calls", line("PLANTED"));
    finding(&result, "finished", line("FINISHED"));
    let names = variables(&result);
    assert!(
        !["ticket", "total", "job"]
            .iter()
            .any(|it| names.contains(it)),
        "{names:?}"
    );

    for _ in 0..2 {
        let own = dbgkeep(&scratch, "validate slow/app --against slow/app");
        assert_eq!(own.code, Some(0), "{own:?}");
    }
}

#[test]
fn names_what_it_could_not_follow_and_fails_if_that_is_everything() {
    let scratch = scratch_with(&["plugin.c", "loader.c"]);
    let not_followed = |command: &str| {
        let finished = dbgkeep(&scratch, command);
        let gap = json(&finished)["not_followed"][0].clone();
        let [code, reason] = ["code", "reason"].map(|key| gap[key].as_str().unwrap());
        let sentence = format!("not checked: {code}: {reason}");
        assert!(finished.stderr.contains(&sentence), "{finished:?}");
        (finished, sentence)
    };
    build(&scratch, "clang-22 plugin.c", "clang-22 -g loader.c");
    let (finished, sentence) = not_followed(VALIDATE);
    assert_eq!(finished.code, Some(0));
    assert!(
        sentence.contains("libplugin.so: no debug info"),
        "{sentence}"
    );

    // A host without debug info serves for its library.
    build(&scratch, "clang-22 -g plugin.c", "clang-22 loader.c");
    let (finished, sentence) = not_followed(VALIDATE);
    assert_eq!(finished.code, Some(1));
    assert!(sentence.contains("fast/app: no debug info"), "{sentence}");

    scratch.write(
        "app.c",
        "void enter(int); int main(int count) { enter(0); }",
    );
    run(
        &scratch,
        "gcc -g -O2 app.c -Lfast -lplugin -Wl,-rpath,fast -o fast/app",
    );
    scratch.write(
        "app.c",
        "void enter(int); int main(int number) { enter(0); }",
    );
    run(
        &scratch,
        "gcc -g app.c -Lfast -lplugin -Wl,-rpath,fast -o slow/app",
    );
    let (finished, sentence) = not_followed(VALIDATE);
    assert!(
        sentence.contains("both builds load this same file"),
        "{sentence}"
    );
    assert_refused(&finished, "nothing was compared");

    run(&scratch, "clang-22 -c -DPLANT=1 plugin.c");
    run(&scratch, "gcc -g app.c plugin.o -o fast/app");
    let (_, sentence) = not_followed("validate fast/app --against fast/app --format json");
    assert_eq!(sentence, "not checked: enter: compiled without -g");
}
