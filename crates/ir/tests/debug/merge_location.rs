use dbgkeep_ir::debug::{LocationMerger, MergeMode};
use dbgkeep_ir::{Field, MdId, Module, Node, NodeKind, text};
use dbgkeep_testkit::Scratch;

use crate::random_locations::module_with_pairs;

const PAIRS: &str = include_str!("inputs/pairs.ll");

fn read_pairs(source: &str) -> (Module, Vec<MdId>) {
    let module = text::read(source.as_bytes()).unwrap();
    let locations = module.named_nodes("pairs").collect();
    (module, locations)
}

/// Each pair's merged location, spelled as the oracle spells it.
fn merged(source: &str, mode: MergeMode) -> Vec<String> {
    let (mut module, locations) = read_pairs(source);
    let mut merger = LocationMerger::new(mode);
    let merge = |pair: &[MdId]| {
        let merged = merger
            .merge(&mut module, Some(pair[0]), Some(pair[1]))
            .unwrap();
        let frames: Vec<String> = module.node(merged).inlined_frames().map(frame).collect();
        frames.join(" @ ")
    };
    locations.chunks(2).map(merge).collect()
}

fn frame(node: Node<'_>) -> String {
    let at = node.as_location().unwrap();
    let scopes: Vec<String> = node.local_scopes().map(scope).collect();
    let mut text = format!("{}:{} {}", at.line, at.column, scopes.join("<"));
    text.extend(at.is_implicit_code.then_some(" implicit"));
    text.extend((at.atom_group != 0).then(|| format!(" atom={}/{}", at.atom_group, at.atom_rank)));
    text.extend(node.is_distinct().then_some(" distinct"));
    text
}

fn scope(node: Node<'_>) -> String {
    let file = node
        .file()
        .unwrap()
        .text(Field::Filename)
        .unwrap()
        .escape_ascii();
    match node.kind() {
        NodeKind::Subprogram => node.name().unwrap().escape_ascii().to_string(),
        NodeKind::LexicalBlock => {
            let uniqued = if node.is_distinct() { "" } else { "~" };
            format!("{uniqued}B({file}:{}:{})", node.line(), node.column())
        }
        _ => format!("F({file}#{})", node.unsigned(Field::Discriminator).unwrap()),
    }
}

#[test]
fn known_pairs() {
    for (mode, expected) in [
        (MergeMode::Common, include_str!("inputs/pairs.merged.txt")),
        (MergeMode::Pick, include_str!("inputs/pairs.picked.txt")),
    ] {
        assert_eq!(merged(PAIRS, mode), expected.lines().collect::<Vec<_>>());
    }
}

#[test]
fn random_pairs_merge_as_in_llvm() {
    let source = module_with_pairs(11, crate::case_count());
    let scratch = Scratch::new();
    scratch.write("pairs.ll", &source);
    let oracle = crate::oracle::build(include_str!("inputs/location-oracle.cpp"));
    for (mode, args) in [
        (MergeMode::Common, &["pairs.ll"][..]),
        (
            MergeMode::Pick,
            &["-pick-merged-source-locations", "pairs.ll"],
        ),
    ] {
        let (ours, llvms) = (merged(&source, mode), scratch.run(&oracle, args));
        assert_eq!(llvms.lines().count(), crate::case_count());
        for (index, (ours, llvms)) in ours.iter().zip(llvms.lines()).enumerate() {
            assert_eq!(ours, llvms, "pair {index}, {mode:?}");
        }
        // The cases must reach copied scopes, new atom groups and nested inlining.
        let reaches = |part| ours.iter().any(|result| result.contains(part));
        assert!(
            mode == MergeMode::Pick || ["~B", "atom=9/1", "distinct @"].into_iter().all(reaches)
        );
    }
}

#[test]
fn llvm_accepts_what_merging_makes() {
    let (mut module, locations) = read_pairs(PAIRS);
    for pair in locations.chunks(2) {
        let merged =
            LocationMerger::default().merge_all(&mut module, pair.iter().copied().map(Some));
        module.add_named_node("merged", merged.unwrap());
    }
    let verified =
        Scratch::new().try_run("opt-22", &["-S", "-passes=verify"], &text::write(&module));
    assert_eq!((verified.code, verified.stderr.as_str()), (Some(0), ""));
    assert!(verified.stdout.contains(" = !DILexicalBlock("));
}

#[test]
fn a_missing_location_wins_unless_one_is_picked() {
    let (mut module, locations) = read_pairs(PAIRS);
    let list = [Some(locations[0]), None, Some(locations[1])];
    assert_eq!(LocationMerger::default().merge_all(&mut module, list), None);
    assert_eq!(
        LocationMerger::new(MergeMode::Pick).merge_all(&mut module, list),
        list[0]
    );
    assert_eq!(LocationMerger::default().merge_all(&mut module, []), None);
}

#[test]
fn rings_and_wrong_kinds_end() {
    let (mut module, nodes) = read_pairs(
        "!pairs = !{!0, !1, !4, !3}
         !0 = distinct !DILocation(line: 1, scope: !2, inlinedAt: !1)
         !1 = distinct !DILocation(line: 2, scope: !2, inlinedAt: !0)
         !2 = distinct !DILexicalBlock(scope: !2)
         !3 = !{}
         !4 = !DILocation(line: 3, scope: !3)",
    );
    for (&a, &b) in nodes.iter().flat_map(|a| nodes.iter().map(move |b| (a, b))) {
        let merged = LocationMerger::default().merge(&mut module, Some(a), Some(b));
        assert_eq!(merged.is_some(), a != nodes[3] && b != nodes[3]);
    }
}
