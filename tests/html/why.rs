//! The pages of `why` and `losses`.

use serde_json::Value;

use crate::browser::Browser;
use crate::{MARKUP, assert_sound, dbgkeep, open, scratch_with};

#[test]
fn why_shows_the_source_the_passes_and_the_change() {
    let scratch = scratch_with(&["reassoc_sum.c", "peephole_cmp.c", "cvp_ring.c"]);
    let source = scratch.read("reassoc_sum.c").replace("STOP net", MARKUP);
    scratch.write(
        "reassoc_sum.c",
        format!("\u{feff}{}", source.replace('\n', "\r\n")),
    );
    let mut browser = Browser::new();

    let question = "why reassoc_sum.c:7 net --format json -- clang-22 -g -O2 -c reassoc_sum.c";
    let answer: Value =
        serde_json::from_str(&open(&mut browser, &scratch, question).stdout).unwrap();
    assert_eq!(browser.texts("h1"), ["net is missing at reassoc_sum.c:7"]);
    assert_eq!(
        browser.texts(".asked code"),
        [source.lines().nth(6).unwrap()]
    );
    assert_eq!(
        browser.texts(".strip .guilty .slanted"),
        ["ReassociatePass"]
    );
    let history = answer["variables"][0]["history"].as_array().unwrap().iter();
    let statuses: Vec<_> = history
        .map(|step| step["status"].as_str().unwrap_or("unexamined"))
        .collect();
    assert_eq!(
        browser.each::<String>(".strip .mark", "it.ariaLabel"),
        statuses
    );
    let added = browser.texts("ins strong");
    assert!(
        matches!(&added[..], [record] if record.contains("poison, \"net\"")),
        "{added:?}"
    );
    assert!(
        browser
            .texts("del strong")
            .iter()
            .any(|line| line.contains("add"))
    );
    assert_sound(&mut browser);

    open(
        &mut browser,
        &scratch,
        "why peephole_cmp.c:10 -- clang-22 -g -O2 -c peephole_cmp.c",
    );
    let signs = "getComputedStyle(it, '::before').content";
    assert_ne!(
        browser.each::<String>(".available", signs)[0],
        browser.each::<String>(".missing", signs)[0]
    );
    browser.choose_by_keyboard("hops");
    assert_eq!(browser.texts(":target h2"), ["hops is missing"]);
    let removed = browser.texts(":target del strong");
    assert!(
        matches!(&removed[..], [load] if load.contains("MOV64rm")),
        "{removed:?}"
    );
    let (folds, rows) = (
        browser.texts(":target summary"),
        browser.texts(".pair").len(),
    );
    browser.choose_by_keyboard(&folds[0]);
    let folded: usize = folds[0].split(' ').next().unwrap().parse().unwrap();
    assert_eq!(browser.texts(".pair").len(), rows + folded);
    assert_sound(&mut browser);

    open(
        &mut browser,
        &scratch,
        "why cvp_ring.c:7 slot --run -- clang-22 -g -O2 cvp_ring.c",
    );
    let facts = browser.texts(".facts")[0].replace('\n', " ");
    assert!(
        facts.contains("A debugger shows 37 The true value 5"),
        "{facts}"
    );
    assert_eq!(
        browser.each::<String>(".strip .guilty .mark", "it.ariaLabel"),
        ["wrong"]
    );
    assert_sound(&mut browser);

    open(
        &mut browser,
        &scratch,
        "why cvp_ring.c:4 -- clang-22 -g -O2 cvp_ring.c",
    );
    assert_eq!(browser.texts("h1"), ["The line cvp_ring.c:4 has no code"]);
}

#[test]
fn a_pass_opens_onto_the_variables_that_it_lost() {
    let scratch = scratch_with(&["reassoc_sum.c", "peephole_cmp.c"]);
    let measure = "losses --save saved -- clang-22 -g -O2 -c reassoc_sum.c peephole_cmp.c";
    assert_eq!(dbgkeep(&scratch, measure).code, Some(0));
    let renamed = scratch
        .read("saved")
        .replace("\"hops\"", &format!("\"{MARKUP}\""));
    scratch.write("saved", renamed);
    let mut browser = Browser::new();
    let printed = open(&mut browser, &scratch, "losses --merge saved --format json");
    let ranking: Value = serde_json::from_str(&printed.stdout).unwrap();
    let rows = ranking["passes"].as_array().unwrap().iter();
    let passes: Vec<_> = rows
        .filter_map(|row| Some((row["pass"].as_str()?, &row["bytes"])))
        .collect();
    assert!(
        browser
            .texts("summary code")
            .iter()
            .eq(passes.iter().map(|pass| pass.0))
    );
    assert!(browser.texts("td").is_empty());
    for (pass, bytes) in passes {
        browser.choose_by_keyboard(pass);
        let figures = browser.texts("details:focus-within td.figure");
        let listed: u64 = figures
            .iter()
            .map(|figure| figure.parse::<u64>().unwrap())
            .sum();
        assert_eq!(listed, *bytes, "{pass}");
        if pass == "peephole-opt" {
            assert_eq!(
                browser.texts("details:focus-within td")[..2],
                [MARKUP, "probe"]
            );
        }
    }
    assert!(browser.texts("td").iter().any(|cell| cell == MARKUP));
    assert_sound(&mut browser);
}
