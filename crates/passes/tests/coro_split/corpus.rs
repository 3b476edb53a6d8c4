//! LLVM's own tests of coroutines give valid IR or a warning.

use std::fs;

use dbgkeep_passes::Pass;
use dbgkeep_testkit::{Scratch, corpus};

use crate::build::{run_pass, verify};

#[test]
#[ignore = "needs DBGKEEP_CORPUS"]
fn switched_resume_files_are_split_or_refused() {
    let corpus = corpus();
    let scratch = Scratch::new();
    let (mut valid, mut refused) = (0, 0);
    for row in fs::read_to_string(corpus.join("manifest.tsv"))
        .unwrap()
        .lines()
    {
        let [path, class, _, notes, ..] = row.split('\t').collect::<Vec<_>>()[..] else {
            continue;
        };
        if !path.contains("Transforms/Coroutines/")
            || (class != "valid" && !notes.contains("skew-coro.end"))
        {
            continue;
        }
        let ir = fs::read_to_string(corpus.join(path)).unwrap();
        let is_switched = ir
            .lines()
            .any(|it| it.contains("@llvm.coro.id(") && it.trim().starts_with('%'));
        let (output, warnings) = run_pass(&ir, Pass::CoroSplit);
        if !is_switched {
            continue;
        } else if let Some(warning) = warnings.first() {
            println!("{path}: {warning}");
            refused += 1;
            continue;
        }
        assert_eq!(verify(&scratch, &output), "", "{path}");
        assert_eq!(
            verify(&scratch, &run_pass(&ir, Pass::CoroSplitFast).0),
            "",
            "{path}"
        );
        let mut code = output.lines().filter(|line| !line.trim().starts_with(';'));
        assert!(
            !code.any(|line| line.contains("@llvm.coro.suspend(")),
            "{path}"
        );
        valid += 1;
    }
    println!("{valid} files give valid IR, {refused} a warning");
    assert!(valid > 10 * refused);
}
