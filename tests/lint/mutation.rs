//! Our errors against LLVM's verdict, on a valid module with one thing changed, and on other
//! projects' test files.

use std::collections::BTreeSet;

use dbgkeep_ir::text;
use dbgkeep_lint::{Options, Safety};
use fastrand::Rng;

use crate::{check, complaint, fix, has_error, input, summaries};

const TAGS: &[&str] = &[
    "member",
    "pointer_type",
    "typedef",
    "variable",
    "array_type",
    "structure_type",
    "variant_part",
    "variant",
    "base_type",
    "string_type",
    "unspecified_type",
    "set_type",
    "enumeration_type",
    "namelist",
    "imported_unit",
    "friend",
    "subrange_type",
    "GNU_template_parameter_pack",
    "inheritance",
    "template_alias",
    "ptr_to_member_type",
    "null",
    "LLVM_ptrauth_type",
];
const FLAGS: &[&str] = &[
    "DIFlagVector",
    "DIFlagArtificial",
    "DIFlagAllCallsDescribed",
    "DIFlagStaticMember",
    "16",
    "0",
    "DIFlagLValueReference | DIFlagRValueReference",
    "DIFlagTypePassByValue | DIFlagTypePassByReference",
];
const OPERANDS: &[&str] = &[
    "null",
    "!{}",
    "!{null}",
    "!\"text\"",
    "i64 1",
    "i64 -2",
    "!{i32 1, i32 2}",
    "!DIExpression()",
    "!DIExpression(DW_OP_swap)",
    "!DIExpression(DW_OP_LLVM_entry_value, 1)",
    "!DIExpression(DW_OP_LLVM_fragment, 0, 32)",
    "double %c",
];

/// `DBGKEEP_MUTANTS=5000 cargo test --test lint mutation -- --nocapture` is the long run.
#[test]
fn we_find_an_error_exactly_where_llvm_does() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (count, seed): (u64, u64) = (setting("DBGKEEP_MUTANTS", 150), setting("DBGKEEP_SEED", 1));
    let valid = input("every-kind.ll");
    assert_eq!(summaries(&check(&valid)), ["disconnected-global unlisted"]);
    let (mut rng, mut verdicts, mut differences) = (Rng::with_seed(seed), [0; 2], BTreeSet::new());
    while verdicts[0] + verdicts[1] < count {
        let (mutant, line) = mutate(&valid, &mut rng);
        let Ok(module) = text::read(mutant.as_bytes()) else {
            continue;
        };
        let findings = dbgkeep_lint::check(&module, &Options::default());
        if mutant == valid || findings.iter().any(|it| it.rule.name() == "scope-cycle") {
            continue;
        }
        fix(&mutant, Safety::Unsafe);
        let complaint = complaint("llvm-as-22", &mutant);
        // Syntax is the reader's business, and a crash is no verdict.
        if complaint.contains(": error: ") || complaint.starts_with("crashed") {
            continue;
        }
        verdicts[usize::from(complaint.is_empty())] += 1;
        if has_error(&findings) == complaint.is_empty() {
            differences.insert(format!(
                "{line}\n  LLVM: {:?}, we: {:?}",
                complaint.lines().next(),
                summaries(&findings)
            ));
        }
    }
    println!("{} invalid and {} valid mutants", verdicts[0], verdicts[1]);
    assert!(
        differences.is_empty(),
        "{}",
        Vec::from_iter(differences).join("\n")
    );
    assert!(verdicts.iter().all(|&it| it > count / 5), "{verdicts:?}");
}

/// The module with one line changed, and that line.
fn mutate(valid: &str, rng: &mut Rng) -> (String, String) {
    let mut lines: Vec<String> = valid.lines().map(String::from).collect();
    let nodes: Vec<&str> = valid
        .lines()
        .filter_map(|line| line.split_once(" = "))
        .map(|it| it.0)
        .collect();
    let nodes: Vec<&str> = nodes
        .into_iter()
        .filter(|name| name[1..].parse::<u32>().is_ok())
        .collect();
    let line = rng.choice(&mut lines).unwrap();
    // The pieces between the punctuation: fields, operands and attachments.
    let cuts: Vec<usize> = line
        .match_indices(['(', ')', '{', '}', ','])
        .map(|it| it.0)
        .chain([line.len()])
        .collect();
    let index = rng.usize(..cuts.len());
    let piece = if index == 0 {
        0..cuts[0]
    } else {
        cuts[index - 1] + 1..cuts[index]
    };
    let old = line[piece.clone()].to_owned();
    let head = old
        .rfind(": ")
        .map(|at| at + 2)
        .or(old.rfind('!'))
        .unwrap_or(0);
    let value = match (old[..head].trim(), rng.u8(..10)) {
        (_, 0) if index == 0 => {
            *line = if line.contains("distinct ") {
                line.replace("distinct ", "")
            } else {
                line.replacen("= !", "= distinct !", 1)
            };
            None
        }
        (_, 0 | 1) if index > 0 => {
            let is_first = !line[..piece.start].ends_with(',');
            line.replace_range(
                piece.start - usize::from(!is_first)
                    ..(piece.end + usize::from(is_first)).min(line.len()),
                "",
            );
            None
        }
        ("tag:", _) => Some(format!("DW_TAG_{}", rng.choice(TAGS).unwrap())),
        ("flags:", _) => Some(rng.choice(FLAGS).unwrap().to_string()),
        ("spFlags:", _) => Some(rng.choice(["0", "DISPFlagDefinition"]).unwrap().to_owned()),
        ("name:" | "filename:" | "checksum:", _) => Some("\"\"".to_owned()),
        (_, 2..=5) if !old.contains('!') => {
            Some(rng.choice([0, 1, 2, 3, 16, 32, 64]).unwrap().to_string())
        }
        (_, 2 | 3 | 6) => Some(rng.choice(OPERANDS).unwrap().to_string()),
        _ => Some(rng.choice(&nodes).unwrap().to_string()),
    };
    if let Some(value) = value {
        line.replace_range(piece.start + head..piece.end, &value);
    }
    let line = line.clone();
    (lines.join("\n") + "\n", line)
}

#[test]
#[ignore = "needs DBGKEEP_CORPUS"]
fn the_corpus_has_errors_where_its_manifest_says() {
    let corpus = dbgkeep_testkit::corpus();
    let manifest = std::fs::read_to_string(corpus.join("manifest.tsv")).unwrap();
    let (mut counts, mut wrong) = ([0; 2], Vec::new());
    for row in manifest
        .lines()
        .map(|row| row.split('\t').collect::<Vec<_>>())
    {
        let is_valid = row[1] == "valid";
        if !row[0].ends_with(".ll") || !(is_valid || row[1] == "invalid-debug-info") {
            continue;
        }
        counts[usize::from(is_valid)] += 1;
        match text::read(&std::fs::read(corpus.join(row[0])).unwrap()) {
            Ok(module) => {
                let findings = dbgkeep_lint::check(&module, &Options::default());
                wrong.extend(
                    (has_error(&findings) == is_valid)
                        .then(|| format!("{}: {:?}", row[0], summaries(&findings))),
                );
            }
            Err(error) => wrong.push(format!("{}: {error}", row[0])),
        }
    }
    println!("{} invalid and {} valid files", counts[0], counts[1]);
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}
