//! Each file in `cases/` names its passes in its first line, and FileCheck holds it to the rest.
//!
//! The debug info that they share is appended: variables `!x`, `!y`, `!pair` and so on.

use std::path::Path;

use dbgkeep_ir::text;
use dbgkeep_testkit::{Scratch, files_in};

use crate::support::*;

/// The numbers that the names in a case stand for.
const NAMES: [(&str, &str); 9] = [
    ("!function", "!3"),
    ("!x", "!10"),
    ("!y", "!11"),
    ("!pair", "!12"),
    ("!pointer", "!13"),
    ("!line1", "!21"),
    ("!line2", "!22"),
    ("!store1", "!31"),
    ("!store2", "!32"),
];

const DEBUG_INFO: &str = r#"
!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C99, file: !1, emissionKind: FullDebug)
!1 = !DIFile(filename: "f.c", directory: ".")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "f", file: !1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{null})
!5 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!6 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!10 = !DILocalVariable(name: "x", scope: !3, type: !5)
!11 = !DILocalVariable(name: "y", scope: !3, type: !5)
!12 = !DILocalVariable(name: "pair", scope: !3, type: !6)
!13 = !DILocalVariable(name: "pointer", scope: !3, type: !6)
!21 = !DILocation(line: 1, scope: !3)
!22 = !DILocation(line: 2, scope: !3)
!31 = distinct !DIAssignID()
!32 = distinct !DIAssignID()
declare void @use(...)
"#;

#[test]
fn each_case_gives_what_it_expects() {
    let scratch = Scratch::new();
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/passes/cases");
    let mut faults = String::new();
    for path in files_in(&folder, "ll") {
        let case = std::fs::read_to_string(&path).unwrap();
        let case = NAMES
            .iter()
            .fold(case, |case, (name, number)| case.replace(name, number));
        let passes = case
            .lines()
            .next()
            .unwrap()
            .strip_prefix("; passes: ")
            .unwrap();
        let code: Vec<&str> = case.lines().filter(|line| !line.starts_with(';')).collect();
        let after = transform(&(code.join("\n") + DEBUG_INFO), passes);
        assert_valid(&scratch, "22", &after, &format!("{path:?}\n{after}"));
        scratch.write("case.ll", &case);
        let checked = scratch.try_run("FileCheck-22", &["case.ll"], after.as_bytes());
        if checked.code != Some(0) {
            faults += &format!("{path:?}\n{}\n", checked.stderr);
        }
    }
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn stores_from_included_files_are_merged_at_the_place_that_they_share() {
    let after = transform(include_str!("programs/pick.ll"), "merge-code");
    let module = text::read(after.as_bytes()).unwrap();
    let place = |(_, body): (_, &dbgkeep_ir::Body)| {
        let last_block = body.blocks().last().unwrap();
        let store = body.insts_in(last_block).next().unwrap();
        let location = module.node(body[store].location.unwrap());
        let file = location
            .file()
            .unwrap()
            .text(dbgkeep_ir::Field::Filename)
            .unwrap();
        let file = String::from_utf8_lossy(file);
        format!("{}:{}", file.trim_start_matches("./"), location.line())
    };
    let places: Vec<String> = module.definitions().map(place).collect();
    assert_eq!(places, ["wrap.inc:50", "up.inc:70", "pick.c:30"]);
    assert_eq!(after.matches("store i32 7").count(), 3);
}
