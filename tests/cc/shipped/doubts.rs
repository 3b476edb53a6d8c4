//! What is not the binary's own source never gives a value.

use std::fs;

use super::{IN_INVOICE, build, project, reason, repair, write_database};
use crate::shell::{shell, succeeds};

/// None of these edits changes any code, and each would give `dead` another value.
#[test]
fn an_edited_source_is_skipped_and_named() {
    let in_source = "sed -i 's/1 + SPARE/5 + SPARE/' sum.c";
    for (flags, edit, expected) in [
        ("", in_source, "sum.c has changed"),
        ("-flto", in_source, "sum.c has changed"),
        ("-gdwarf-4", in_source, "sum.c may have changed"),
        // No line table names a header that has only macros.
        ("", "sed -i s/100/200/ bias.h", "bias.h may have changed"),
        (
            "",
            "sed s/100/200/ bias.h >new; touch -r bias.h new; mv new bias.h",
            "bias.h may have changed",
        ),
        (
            "",
            "sed -i s/100/200/ bias.h; touch app",
            "bias.h may have changed",
        ),
        (
            "",
            "sed -i s/100/200/ bias.h; clang-22 -g -O2 -c sum.c",
            "bias.h may have changed",
        ),
    ] {
        let scratch = project();
        build(&scratch, flags, "-fuse-ld=lld");
        succeeds(&scratch, &format!("sleep 0.02; {edit}"));
        let summary = repair(&scratch, "app -o better");
        assert!(
            reason(&summary, "invoice").contains(expected),
            "{edit}: {summary}"
        );
        assert_eq!(reason(&summary, "main"), "");
        let said = scratch.gdb("better", &IN_INVOICE);
        assert!(said.contains("dead = <optimized out>"), "{edit}: {said}");
    }
}

#[test]
fn a_fresh_checkout_needs_the_users_word_only_for_what_has_no_checksum() {
    let scratch = project();
    build(&scratch, "", "");
    succeeds(&scratch, "sleep 0.02; touch sum.c main.c");
    assert_eq!(repair(&scratch, "app -o better")["skipped_functions"], 0);
    succeeds(&scratch, "touch bias.h");
    assert_eq!(
        repair(&scratch, "app -o better --same-sources")["skipped_functions"],
        0
    );
    succeeds(&scratch, "echo >>sum.c");
    assert!(
        reason(&repair(&scratch, "app -o better --same-sources"), "invoice")
            .contains("has changed")
    );
}

#[test]
fn other_options_another_compiler_and_the_clock_are_noticed() {
    let scratch = project();
    for flags in ["", "-flto"] {
        build(&scratch, flags, "-fuse-ld=lld");
        succeeds(&scratch, "sleep 0.02");
        write_database(&scratch, &format!("{flags} -Dtwice=abs -include stdlib.h"));
        assert!(
            reason(&repair(&scratch, "app -o better"), "invoice").contains("other code"),
            "{flags}"
        );
    }
    succeeds(&scratch, "clang-19 -g -O2 sum.c main.c -o old");
    let summary = repair(&scratch, "old -o better -- clang-22 -g -O2 sum.c main.c");
    assert!(
        reason(&summary, "invoice").contains("another compiler"),
        "{summary}"
    );
    build(&scratch, "'-DSPARE=__TIME__[7]'", "");
    assert!(reason(&repair(&scratch, "app -o better"), "invoice").contains("the time"));
}

#[test]
fn damaged_or_mismatched_input_is_refused_and_left_alone() {
    let scratch = project();
    build(&scratch, "", "");
    let whole = fs::read(scratch.path("app")).unwrap();
    scratch.write("cut", &whole[..whole.len() / 2]);
    scratch.write("elsewhere.c", "int main(void) { return 0; }\n");
    succeeds(
        &scratch,
        "clang-22 -g -O2 elsewhere.c -o elsewhere; strip app -o stripped; cksum app cut elsewhere sum.c >sums",
    );
    for (words, message) in [
        ("cut --in-place", "damaged"),
        ("sum.c --in-place", "not an ELF file"),
        ("stripped --in-place", "stripped"),
        ("elsewhere --in-place", "none of its sources"),
        ("app -o app", "--in-place"),
        ("app --debug-file sum.c", "source file"),
    ] {
        let finished = shell(&scratch, &format!("$0 repair {words}"));
        assert!(
            finished.code == Some(2) && finished.stderr.contains(message),
            "{words}: {finished:?}"
        );
    }
    succeeds(&scratch, "cksum app cut elsewhere sum.c | cmp - sums");
}

#[test]
fn only_the_source_that_changed_is_compiled_again_and_the_cache_has_a_bound() {
    let scratch = project();
    let cache = "export DBGKEEP_CACHE_DIR=$PWD/cache";
    let newer = format!(
        "{cache}; touch mark; sleep 0.02; $0 repair app -o better >/dev/null; find cache -name '*.ll' -printf '%i\\n' | sort >&2"
    );
    build(&scratch, "", "");
    let first = succeeds(&scratch, &newer);
    succeeds(
        &scratch,
        "sed -i 's/seen = v/seen = v * 3 + in/' main.c; clang-22 -g -O2 -c main.c; clang-22 main.o sum.o -o app",
    );
    let second = succeeds(&scratch, &newer);
    assert_eq!(
        second
            .lines()
            .filter(|it| first.lines().any(|old| old == *it))
            .count(),
        1
    );
    // What was kept gives the same bytes as what is made anew.
    succeeds(&scratch, "$0 repair app -o anew; cmp anew better");
    succeeds(
        &scratch,
        &format!(
            "{cache}; DBGKEEP_CACHE_BYTES=1 $0 repair app -o better; ! find cache -type f | grep ."
        ),
    );
}
