//! Reading and writing: round trips, what llc cannot read of its own, and damaged files.

use dbgkeep_mir::{MirFile, live_debug_values, proof};
use dbgkeep_testkit::{Scratch, corpus};
use fastrand::Rng;

use crate::support::{ARM, X86, X86_SLOTS, body_lines, compile, file, file_with, read, written};

const BODY: &str = "bb.0 (align 16):
    successors: %bb.1(0x80000000)
    liveins: $rdi
    DBG_VALUE $rdi, $noreg, !10, E()
    renamable $eax = nsw IMUL32rri killed $edi, -1, implicit-def dead $eflags, debug-instr-number 1 @7
    MOV32mr $rsp, 1, _, 8, _, $eax :: (store (s32) into %stack.1)
    DBG_INSTR_REF !11, E(DW_OP_LLVM_arg, 0), dbg-instr-ref(1, 0), debug-location !DILocation(line: 0, scope: !5)
    bb.1:
    DBG_PHI %stack.1, 2, 32
    BUNDLE {
    CALL64pcrel32 target-flags(x86-plt) @g, csr_64, implicit $rsp, implicit $ssp
    INLINEASM &\"a; b, {c\", 1 /* sideeffect attdialect */
    }
    RET64";

fn sample() -> String {
    file(X86, X86_SLOTS, BODY)
}

/// What llc prints for a file, without the addresses that differ from run to run.
fn meaning(scratch: &Scratch, flags: &[&str], text: &[u8]) -> Option<Vec<String>> {
    let arguments = [flags, &["-x", "mir", "-run-pass=none", "-o", "-"]].concat();
    let printed = scratch.try_run("llc-22", &arguments, text);
    let without_addresses = |line: &str| {
        let mut parts = line.split("<0x");
        let first = parts.next().unwrap().to_owned();
        parts.fold(first, |all, part| {
            all + part.trim_start_matches(|it: char| it.is_ascii_hexdigit())
        })
    };
    let mut lines: Vec<String> = printed.stdout.lines().map(without_addresses).collect();
    // It also lists a function's own metadata in the order of their addresses.
    lines
        .chunk_by_mut(|a, b| a.starts_with("  - '!") && b.starts_with("  - '!"))
        .for_each(<[_]>::sort);
    (printed.code == Some(0)).then_some(lines)
}

#[test]
fn a_round_trip_keeps_the_meaning() {
    let (scratch, text) = (Scratch::new(), sample());
    let output = written(&read(&text));
    assert_eq!(body_lines(&output), body_lines(&text));
    assert_eq!(written(&read(&output)), output);
    assert_eq!(
        meaning(&scratch, &[], output.as_bytes()).unwrap(),
        meaning(&scratch, &[], text.as_bytes()).unwrap()
    );
}

#[test]
fn a_large_files_expressions_get_numbers() {
    let nodes: String = (100..5100)
        .map(|number| format!("!{number} = !{{i32 {number}}}\n"))
        .collect();
    let records = "DBG_VALUE $rdi, $noreg, !10, E(DW_OP_deref)\n".repeat(2000);
    let stack = "stack:\n  - { id: 0, size: 8, debug-info-variable: '!14', debug-info-expression: '!DIExpression()', debug-info-location: '!7' }";
    let mut mir = read(file_with(
        X86,
        &nodes,
        stack,
        &format!("bb.0:\n{records}bb.1:\nRET64"),
    ));
    live_debug_values::run(&mut mir).unwrap();
    let output = written(&mir);
    assert!(
        output.contains("  !5100 = !DIExpression()\n  !5101 = !DIExpression(DW_OP_deref)\n...\n")
    );
    assert!(
        !output
            .split_once("\nname:")
            .unwrap()
            .1
            .contains("DIExpression")
    );
    assert_eq!(written(&read(&output)), output);
    let printed = meaning(&Scratch::new(), &[], output.as_bytes()).unwrap();
    assert_eq!(
        printed
            .iter()
            .filter(|line| line.contains("!DIExpression(DW_OP_deref)"))
            .count(),
        2000
    );
}

#[test]
fn files_as_people_save_them_read_alike() {
    let text = sample();
    for variant in [
        text.replace('\n', "\r\n"),
        format!("\u{feff}{text}"),
        format!(
            "# RUN: llc %s\n\n{}# CHECK: {{{{.*}}}}\n",
            text.replace("RET64", "RET64 ; the end")
        ),
        text.replace("...\n---\n", "").replace("...\n", ""),
        text.replace("bb.1:\n", "bb.1: "),
    ] {
        assert_eq!(written(&read(&variant)), written(&read(&text)), "{variant}");
    }
}

#[test]
fn llc_reads_what_we_write_though_not_what_it_wrote() {
    let scratch = Scratch::new();
    for version in [19, 22] {
        for (source, triple) in [("sample.c", X86), ("throwing.cpp", ARM)] {
            let program = compile(&scratch, version, source, triple, "-O2", &[]);
            let printed = program.stopped(&scratch, version, "-stop-before=livedebugvalues");
            let llc = format!("llc-{version}");
            let own = scratch.try_run(
                &llc,
                &["-run-pass=none", "-emit-call-site-info", "stopped.mir"],
                b"",
            );
            assert_ne!(own.code, Some(0), "llc has learnt to read {source}");
            scratch.write("ours.mir", written(&read(printed)));
            scratch.run(
                &llc,
                &[
                    "-run-pass=none",
                    "-emit-call-site-info",
                    "ours.mir",
                    "-o",
                    "again.mir",
                ],
            );
        }
    }
}

#[test]
fn a_call_site_follows_its_call() {
    let fields = "callSites:\n  - { bb: 1, offset: 0, fwdArgRegs: \n      - { arg: 0, reg: '$rdi' }\n      - { arg: 1, reg: '$esi' } }";
    let call = "CALL64pcrel32 @g, csr_64";
    let body = format!("bb.0:\nDBG_VALUE 1, $noreg, !10, E()\nbb.2:\n{call}\nbb.1:\n{call}\nRET64");
    let mut mir = read(file(X86, fields, &body));
    live_debug_values::run(&mut mir).unwrap();
    let output = written(&mir);
    let site = "  - { bb: 2, offset: 1, fwdArgRegs: [ { arg: 0, reg: '$rdi' }, { arg: 1, reg: '$esi' } ] }\n";
    assert!(output.contains(site), "{output}");
    assert_eq!(
        written(&read(&output)),
        output,
        "block 2 also has a call there"
    );
}

#[test]
fn variables_that_share_a_slot_are_separated() {
    let stack = "stack:\n  - { id: 3, offset: -16, size: 8, debug-info-variable: '!10!14',
      debug-info-expression: '!DIExpression()!DIExpression(DW_OP_deref)', debug-info-location: '!7!8' }";
    let laid_out = format!("frameInfo: {{ isCalleeSavedInfoValid: true }}\n{stack}");
    let output = written(&read(file(X86, &laid_out, "bb.0:\nRET64")));
    let second = "{ id: 4, offset: -16, size: 8, debug-info-variable: '!14', \
        debug-info-expression: '!DIExpression(DW_OP_deref)', debug-info-location: '!8' }";
    assert!(
        output.contains(second) && output.contains("debug-info-variable: '!10',"),
        "{output}"
    );

    let output = written(&read(file(X86, stack, "bb.0:\nRET64")));
    assert_eq!(
        body_lines(&output)[1],
        "DBG_VALUE %stack.3, 0, !14, !DIExpression(DW_OP_deref), debug-location !8"
    );
}

#[test]
fn metadata_shown_as_an_address_is_dropped() {
    let body = "bb.0:
        DBG_VALUE 1, $noreg, <0x55ad11c88d08>, E()
        $eax = MOV32rm $rdi, 1, $noreg, 0, $noreg :: (load (s32), align 8, !range <0x5601f0>, !tbaa !7)
        NOOP debug-location !DILocation(line: 2, scope: <0x55ad11c8b220>)
        INLINEASM &\"<0x1>\", 1";
    let expected = [
        "bb.0:",
        "$eax = MOV32rm $rdi, 1, $noreg, 0, $noreg :: (load (s32), align 8, !tbaa !7)",
        "NOOP",
        "INLINEASM &\"<0x1>\", 1",
    ];
    assert_eq!(body_lines(&written(&read(file(X86, "", body)))), expected);
}

#[test]
fn a_directive_loses_its_label() {
    let body = "bb.0:\nCFI_INSTRUCTION def_cfa_offset <mcsymbol .Ltmp0>48";
    assert_eq!(
        body_lines(&written(&read(file(ARM, "", body))))[1],
        "CFI_INSTRUCTION def_cfa_offset 48"
    );
}

#[test]
fn damage_is_reported_where_it_is() {
    for (good, bad, at, message) in [
        ("ret void", "ret vod", "vod", ""),
        (
            "offset: -24",
            "offset: minus",
            "minus",
            "`offset` is not a number",
        ),
        (
            "id: 1,",
            "id: 0,",
            "{ id: 0, type: spill-slot, offset: -24",
            "another stack object",
        ),
        ("{ stackSize: 24 }", "{ stackSize: 24 ]", "]", "bad YAML"),
        ("bb.1:", "bb.0:", "bb.0:", "defined twice"),
        ("%bb.1(", "%bb.7(", "bb.0", "no block `bb.7`"),
        ("killed $edi", "killed $edx7", "$edx7", "no such register"),
        ("!11, !DI", "!77, !DI", "!77", "does not define it"),
        (
            "DW_OP_LLVM_arg",
            "DW_OP_what",
            "!DIExpression(DW_OP_what",
            "DW_OP_what",
        ),
        ("(1, 0),", "(1, 0,", "(1, 0,", "has no partner"),
        (
            "DBG_PHI %stack.1",
            "DBG_PHI %stack.9",
            "%stack.9",
            "no stack object `%stack.9`",
        ),
        (
            "RET64",
            "this is no instruction",
            "is no",
            "is not an operand",
        ),
        ("$eax = nsw", "$eax nsw", "renamable", "expected `=`"),
        ("  }\n  RET64", "  RET64", "{", "has no `}`"),
    ] {
        let text = sample().replacen(good, bad, 1);
        let error = dbgkeep_mir::read(text.as_bytes()).expect_err(bad);
        let line = text.lines().nth(error.position.line as usize - 1).unwrap();
        assert!(
            line[error.position.column as usize - 1..].starts_with(at),
            "{bad}: {error}\n{line}"
        );
        assert!(error.message.contains(message), "{bad}: {error}");
    }
}

fn analyse(mir: &MirFile) {
    for function in &mir.functions {
        proof::check(mir, function).unwrap();
        live_debug_values::scope_gaps(mir, function).unwrap();
    }
}

#[test]
fn cut_and_mutated_files_never_panic() {
    let (text, mut rng) = (sample().into_bytes(), Rng::with_seed(5));
    let function = memchr::memmem::find(&text, b"name: f\n").unwrap();
    let cuts = (function..text.len()).map(|end| text[..end].to_vec());
    let mutations = (0..2000).map(|_| {
        let mut text = text.clone();
        for _ in 0..rng.u32(1..4) {
            let at = rng.usize(function..text.len());
            text[at] = *rng.choice(b"0129-{}[]()<>,:;'\"%$!=\n _\xff").unwrap();
        }
        text
    });
    let mut accepted = 0;
    for text in cuts.chain(mutations) {
        let Ok(mut mir) = dbgkeep_mir::read(&text) else {
            continue;
        };
        accepted += 1;
        if live_debug_values::run(&mut mir).is_ok() {
            analyse(&mir);
        }
        let output = dbgkeep_mir::write(&mir);
        assert!(
            dbgkeep_mir::read(&output).is_ok(),
            "{}",
            String::from_utf8_lossy(&text)
        );
    }
    assert!(accepted > 100);
}

#[test]
#[ignore = "needs DBGKEEP_CORPUS"]
fn the_corpus_means_the_same_after_a_round_trip() {
    let corpus = corpus();
    let (scratch, manifest) = (
        Scratch::new(),
        std::fs::read_to_string(corpus.join("manifest.tsv")).unwrap(),
    );
    let (mut valid, mut different) = (0, Vec::new());
    for row in manifest
        .lines()
        .map(|row| row.split('\t').collect::<Vec<_>>())
        .filter(|row| row[0].ends_with(".mir"))
    {
        let text = std::fs::read(corpus.join(row[0])).unwrap();
        let mir = dbgkeep_mir::read(&text);
        assert!(
            mir.is_ok() || !row[3].contains("skew"),
            "{}: {:?}",
            row[0],
            mir.err()
        );
        if row[1] == "valid" {
            valid += 1;
            let flags: Vec<&str> = row[2].split_whitespace().collect();
            let ours = mir
                .as_ref()
                .ok()
                .and_then(|mir| meaning(&scratch, &flags, &dbgkeep_mir::write(mir)));
            different.extend(
                (ours.is_none() || ours != meaning(&scratch, &flags, &text)).then_some(row[0]),
            );
        }
        // Whatever is read must also go through the passes, or be refused.
        if let Ok(mut mir) = mir
            && live_debug_values::run(&mut mir).is_ok()
        {
            analyse(&mir);
        }
    }
    println!(
        "{} of {valid} valid files mean the same",
        valid - different.len()
    );
    assert_eq!(different, [""; 0]);
}
