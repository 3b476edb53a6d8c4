//! The page of `coverage`.

use dbgkeep_testkit::Scratch;

use crate::browser::Browser;
use crate::{MARKUP, assert_sound, dbgkeep, open};

const FORGETS: &str = "void note(long);
long forgets(long gone, long kept) {
  note(gone);

  note(kept); // MARKUP
  return kept;
}
";

/// `forgets.o`, in whose debug info `gone` has markup for a name.
fn scratch_with_object() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("forgets.c", FORGETS.replace("MARKUP", MARKUP));
    scratch.run("clang-22", &["-g", "-O2", "-S", "-emit-llvm", "forgets.c"]);
    let renamed = scratch
        .read("forgets.ll")
        .replace("\"gone\"", "\"</script>\\1B\"");
    scratch.write("forgets.ll", renamed);
    scratch.run("clang-22", &["-O2", "-c", "forgets.ll"]);
    scratch
}

/// The class of the bar that is drawn beside a row of the source, in a lane.
fn bar_at(browser: &mut Browser, lane: usize, row: usize) -> Vec<String> {
    let point = format!("new DOMPoint(({lane} + 0.5) * 20, ({row} + 0.5) * 20)");
    let class = format!("it.isPointInFill({point}) ? it.classList[0] : ''");
    let mut classes: Vec<String> = browser.each(".lines path", &class);
    classes.retain(|class| !class.is_empty());
    classes
}

#[test]
fn a_function_opens_onto_its_source_with_a_lane_for_each_variable() {
    let scratch = scratch_with_object();
    let blocks = (0..50).map(|n| format!("  {{ long v{n} = next();\n    note(v{n}); }}\n"));
    let blocks: String = blocks.collect();
    scratch.write(
        "long.c",
        format!("long next(void); void note(long);\nvoid many(void) {{\n{blocks}}}\n"),
    );
    scratch.run(
        "clang-22",
        &[
            "-g",
            "-O2",
            "-shared",
            "-fPIC",
            "forgets.o",
            "long.c",
            "-o",
            "both",
        ],
    );
    let mut browser = Browser::new();
    open(&mut browser, &scratch, "coverage both");
    assert!(browser.texts("pre").is_empty());
    browser.choose_by_keyboard("forgets.c");
    browser.choose_by_keyboard("forgets line 2");
    let [numbers, source] = &browser.texts(".lines pre")[..] else {
        panic!()
    };
    assert_eq!(numbers, "2  \n3 •\n4  \n5 •\n6 •\n");
    assert_eq!(
        source.lines().nth(3).unwrap().trim(),
        format!("note(kept); // {MARKUP}")
    );
    let names = browser.texts(".names span");
    assert!(
        names[0].starts_with("</script>\\u{1b} ") && names[1].starts_with("kept "),
        "{names:?}"
    );
    assert_eq!(
        browser.each::<String>(".names span", "it.title"),
        ["readable at 3; missing at 5–6", "readable at 3–6"]
    );
    assert_eq!(bar_at(&mut browser, 0, 1), ["readable"]);
    assert!(bar_at(&mut browser, 0, 2).is_empty());
    assert_eq!(bar_at(&mut browser, 0, 3), ["missing"]);
    assert_eq!(bar_at(&mut browser, 1, 3), ["readable"]);
    // The style sheet and the drawing must agree on the size of a lane and of a line.
    assert_eq!(
        browser.each::<u32>(".names span", "it.offsetWidth"),
        [20; 2]
    );
    assert_eq!(
        browser.each::<u32>(".lines pre", "it.offsetHeight"),
        [5 * 20; 2]
    );
    assert_sound(&mut browser);

    open(&mut browser, &scratch, "coverage both --function many");
    assert_eq!(
        browser.each::<u32>(".names", "it.children.length"),
        [20, 20, 10]
    );
}

#[test]
fn gates_and_a_missing_source_are_on_the_page() {
    let scratch = scratch_with_object();
    scratch.run("clang-22", &["-g", "-c", "forgets.c", "-o", "before.o"]);
    std::fs::remove_file(scratch.path("forgets.c")).unwrap();
    let mut browser = Browser::new();
    let command = "coverage forgets.o --baseline before.o --fail-under 99";
    assert_eq!(open(&mut browser, &scratch, command).code, Some(1));
    assert!(browser.texts(".lead")[0].ends_with("under the threshold of 99%."));
    assert_eq!(
        browser.texts("td")[..4],
        ["gone", "forgets", "forgets.c:2", "100.0%"]
    );
    assert!(browser.texts(".absent")[0].starts_with("The source was not found"));
    assert_eq!(browser.texts(".lines .number"), ["3 •\n5 •\n6 •\n"]);
    assert_eq!(bar_at(&mut browser, 0, 1), ["missing"]);
    assert_sound(&mut browser);
}

#[test]
fn the_page_goes_where_it_is_told() {
    let scratch = scratch_with_object();
    let plain = dbgkeep(&scratch, "coverage forgets.o");
    assert_eq!(
        dbgkeep(&scratch, "coverage forgets.o --html a.html").stdout,
        plain.stdout
    );
    let piped = dbgkeep(&scratch, "coverage forgets.o --html - --threads 1");
    assert_eq!(piped.stdout, scratch.read("a.html"));
    assert!(!piped.stdout.contains(scratch.path("").to_str().unwrap()));
    let refused = dbgkeep(&scratch, "coverage forgets.o --html nowhere/a.html");
    assert_eq!(refused.code, Some(2));
    assert!(
        refused.stderr.contains("cannot write nowhere/a.html"),
        "{refused:?}"
    );
}

#[test]
fn code_that_the_linker_removed_is_not_in_the_headline() {
    let scratch = scratch_with_object();
    scratch.write(
        "main.c",
        "int main(int count, char **words) { return count; }",
    );
    let link = [
        "-g",
        "-Wl,--gc-sections",
        "main.c",
        "forgets.o",
        "-o",
        "app",
    ];
    scratch.run("clang-22", &link);
    let mut browser = Browser::new();
    let printed = open(&mut browser, &scratch, "coverage app --fail-under 100").stdout;
    assert!(
        printed.contains("in the binary, 100.0% is readable"),
        "{printed}"
    );
    assert!(browser.texts(".lead")[0].contains("in 100.0% of the machine code"));
    let note = &browser.texts("p.quiet")[0];
    assert!(
        note.contains("linker removed") && note.ends_with("threshold of 100%."),
        "{note}"
    );
    let refused = dbgkeep(&scratch, "coverage app --function maiin");
    assert!(
        refused.stderr.contains("did you mean `main`?"),
        "{refused:?}"
    );
}
