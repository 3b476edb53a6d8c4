//! Each warning's fault, and its repair, as gdb and lldb see them.

use dbgkeep_lint::Safety;
use dbgkeep_testkit::Scratch;

use crate::{check, complaint, dbgkeep, fix, input, summaries};

/// Builds `NAME.ll` into `NAME`, and returns the bytes that the program loads.
fn build(scratch: &Scratch, name: &str) -> Vec<u8> {
    let [ir, object, image] = ["ll", "o", "image"].map(|extension| format!("{name}.{extension}"));
    scratch.run(
        "llc-22",
        &[
            "-O0",
            "-relocation-model=pic",
            "-filetype=obj",
            &ir,
            "-o",
            &object,
        ],
    );
    scratch.run("clang++-22", &[&object, "-Wl,--build-id=none", "-o", name]);
    scratch.run("llvm-objcopy-22", &["-O", "binary", name, &image]);
    std::fs::read(scratch.path(&image)).unwrap()
}

/// The answer to each `print`: a value, or the first words of a complaint.
pub fn gdb_answers(scratch: &Scratch, program: &str, commands: &str) -> Vec<String> {
    // The log has results and complaints in one order.
    let logging = ["set logging overwrite on", "set logging enabled on"];
    let commands: Vec<&str> = logging.into_iter().chain(commands.split("; ")).collect();
    let answer = |line: &str| match line.split_once(" = ") {
        Some((name, value)) if name.starts_with('$') => Some(value.to_owned()),
        _ => ["No symbol", "Cannot access"]
            .into_iter()
            .find(|it| line.starts_with(it))
            .map(String::from),
    };
    scratch.gdb(program, &commands);
    scratch.read("gdb.txt").lines().filter_map(answer).collect()
}

fn lldb_answers(scratch: &Scratch, program: &str, commands: &str) -> Vec<String> {
    let commands: Vec<&str> = commands.split("; ").collect();
    let is_value = |line: &&str| line.starts_with("(int)") || line.starts_with("(long)");
    let output = scratch.lldb(program, &commands);
    output
        .lines()
        .filter(is_value)
        .filter_map(|line| Some(line.split_once(" = ")?.1.to_owned()))
        .collect()
}

/// Builds `before` and `after`, the second repaired by the safe fixes or by all.
pub fn build_both(ir: &str, allowed: Safety) -> Scratch {
    let (scratch, fixed) = (Scratch::new(), fix(ir, allowed));
    assert_eq!(complaint("opt-22", &fixed), "");
    scratch.write("before.ll", ir);
    scratch.write("after.ll", fixed);
    let is_same_code = build(&scratch, "before") == build(&scratch, "after");
    assert!(
        is_same_code || allowed == Safety::Unsafe,
        "a safe fix changed the code"
    );
    scratch
}

#[track_caller]
fn assert_gdb_sees(scratch: &Scratch, commands: &str, before: &[&str], after: &[&str]) {
    assert_eq!(gdb_answers(scratch, "before", commands), before);
    assert_eq!(gdb_answers(scratch, "after", commands), after);
}

#[test]
fn a_coroutine_from_clang_16_is_right_in_its_ramp_after_fix() {
    let scratch = Scratch::new();
    scratch.write("ramp.cpp", input("ramp.cpp"));
    scratch.run(
        "clang++-16",
        &[
            "-std=c++20",
            "-g",
            "-O0",
            "-S",
            "-emit-llvm",
            "ramp.cpp",
            "-o",
            "before.ll",
        ],
    );
    let checked = dbgkeep(&scratch, &["check", "before.ll"]);
    assert_eq!(checked.code, Some(1));
    assert!(
        checked
            .stdout
            .contains("warning[declare-in-narrow-scope]: `cost` vanishes"),
        "{}",
        checked.stdout
    );
    assert!(
        checked
            .stdout
            .contains("warning[stale-parameter]: parameter `miles` is declared twice")
    );

    assert_eq!(
        dbgkeep(&scratch, &["fix", "before.ll", "-o", "after.ll"]).code,
        Some(0)
    );
    assert_eq!(dbgkeep(&scratch, &["check", "after.ll"]).code, Some(0));
    for llvm in ["opt-22", "llvm-as-16"] {
        assert_eq!(complaint(llvm, &scratch.read("after.ll")), "");
    }
    assert!(
        build(&scratch, "before") == build(&scratch, "after"),
        "the loaded bytes differ"
    );

    let parameters = "p miles; p route.via; p fare.extra; p ticket.number";
    let session =
        format!("break ride; break stop; run; {parameters}; continue; up; p cost; {parameters}");
    let right = ["7", "3", "5", "6", "21", "107", "103", "105", "106"];
    assert_gdb_sees(
        &scratch,
        &session,
        &["7", "3", "5", "6", "No symbol", "7", "3", "5", "-1"],
        &right,
    );
    let parameters = "frame variable miles route.via fare.extra ticket.number";
    let session = format!(
        "b ride; b stop; run; {parameters}; continue; up; frame variable cost; {parameters}"
    );
    assert_eq!(lldb_answers(&scratch, "after", &session), right);
}

#[test]
fn a_parameter_from_clang_22_is_never_wrong_on_the_way_to_its_copy() {
    let scratch = Scratch::new();
    scratch.write("ramp.cpp", input("ramp.cpp"));
    let ir = scratch.run(
        "clang++-22",
        &[
            "-std=c++20",
            "-g",
            "-O0",
            "-S",
            "-emit-llvm",
            "ramp.cpp",
            "-o",
            "-",
        ],
    );
    let scratch = build_both(&ir, Safety::Safe);
    let steps = "nexti; p miles; ".repeat(70);
    let mut answers = gdb_answers(
        &scratch,
        "after",
        &format!("break ride; break stop; run; {steps}continue; up; p miles"),
    );
    answers.dedup();
    assert_eq!(answers, ["7", "107"]);
}

#[test]
fn a_declare_is_reported_exactly_where_gdb_loses_it() {
    let ir = input("reference/scope-gap.ll");
    assert_eq!(
        summaries(&check(&ir)),
        [
            "declare-in-narrow-scope lost v",
            "declare-in-narrow-scope in_entry v"
        ]
    );
    let session = format!("break probe; run{}", "; up; p v; continue".repeat(5));
    assert_gdb_sees(
        &build_both(&ir, Safety::Safe),
        &session,
        &["No symbol", "41", "No symbol", "41", "41"],
        &["41"; 5],
    );
}

#[test]
fn an_inlined_variable_is_declared_again_where_its_code_begins() {
    let ir = input("inlined.ll");
    let scratch = build_both(&ir, Safety::Safe);
    assert_eq!(complaint("llvm-as-16", &scratch.read("after.ll")), "");
    let session = "break stop; run; up; p v; continue; up; p v";
    assert_eq!(gdb_answers(&scratch, "after", session), ["41", "42"]);
    assert!(
        gdb_answers(&scratch, "before", session)
            .iter()
            .all(|it| it.parse::<i32>().is_err())
    );
}

#[test]
fn an_extra_deref_reads_the_value_as_an_address() {
    let scratch = build_both(&input("front-end/extra_deref.ll"), Safety::Safe);
    assert_gdb_sees(
        &scratch,
        "break toy.src:6; run; p amount",
        &["Cannot access"],
        &["42"],
    );
    for name in ["after-deref.opaque.ll", "after-deref.typed.ll"] {
        let scratch = build_both(&input(&format!("reference/{name}")), Safety::Unsafe);
        assert_gdb_sees(
            &scratch,
            "break probe; run; up; p s",
            &["Cannot access"],
            &["{lo = 3, hi = 10}"],
        );
    }
}

#[test]
fn a_variable_survives_the_removal_of_its_argument_slot() {
    let scratch = build_both(&input("reference/before.opaque.ll"), Safety::Unsafe);
    assert!(!scratch.read("after.ll").contains("alloca"));
    let right = ["{lo = 3, hi = 10}"];
    assert_gdb_sees(&scratch, "break probe; run; up; p s", &right, &right);
}

/// The front end's program, with `amount` described by `record` once `%v` holds 42.
fn with_record(record: &str) -> String {
    let good = input("front-end/good.ll")
        .replace("#dbg_declare(ptr %amount, !21, !DIExpression(), !22)", "");
    let call = "%t = call i32 @twice(i32 %v), !dbg !23";
    good.replace(
        call,
        &format!("{record}\n  {call}\n  store volatile i32 %v, ptr %amount, !dbg !24"),
    )
}

#[test]
fn a_computed_value_is_read_as_an_address() {
    let ir = with_record("#dbg_value(i32 %v, !21, !DIExpression(DW_OP_plus_uconst, 1), !22)");
    assert_eq!(
        summaries(&check(&ir)),
        ["value-read-as-address main amount"]
    );
    let scratch = build_both(&ir, Safety::Safe);
    let [before, after] =
        ["before", "after"].map(|it| gdb_answers(&scratch, it, "break twice; run; up; p amount"));
    assert!(before.len() == 1 && before != after, "{before:?}");
    assert_eq!(after, ["43"]);
}

#[test]
fn arithmetic_on_each_half_loses_the_carry() {
    // Both halves hold 42, so that the whole, times 2000, is 0x4821_4820 and not 0x4820_4820.
    let half = |offset| {
        format!(
            "#dbg_value(i16 42, !21, !DIExpression(DW_OP_constu, 2000, DW_OP_mul, DW_OP_stack_value, DW_OP_LLVM_fragment, {offset}, 16), !22)\n"
        )
    };
    let ir = with_record(&(half(0) + &half(16)));
    assert_eq!(
        summaries(&check(&ir)),
        ["unsplittable-fragment main amount"; 2]
    );
    let scratch = build_both(&ir, Safety::Unsafe);
    assert_eq!(
        gdb_answers(&scratch, "before", "break twice; run; up; p/x amount"),
        ["0x48204820"]
    );
}

#[test]
fn a_second_slot_is_never_read_and_a_small_one_is_overrun() {
    let good = input("front-end/good.ll");
    let declare = "#dbg_declare(ptr %amount, !21, !DIExpression(), !22)";
    let other = |ty: &str| {
        format!(
            "%other = alloca {ty}\nstore volatile {ty} 7, ptr %other\n{}",
            declare.replace("%amount", "%other")
        )
    };
    let overlapping = good.replace(declare, &format!("{}\n{declare}", other("i32")));
    assert_eq!(
        summaries(&check(&overlapping)),
        ["overlapping-declares main amount"]
    );
    let session = "break toy.src:6; run; p amount";
    assert_eq!(
        gdb_answers(&build_both(&overlapping, Safety::Safe), "before", session),
        ["7"]
    );
    let small = good.replace(declare, &other("i16"));
    assert_eq!(summaries(&check(&small)), ["slot-too-small main amount"]);
    assert_eq!(
        gdb_answers(&build_both(&small, Safety::Safe), "before", session),
        [(42 << 16 | 7).to_string()]
    );
}

#[test]
fn a_bare_tag_offset_shows_the_pointee_for_the_pointer() {
    let through_pointer = "%slot = alloca ptr\nstore ptr %amount, ptr %slot, !dbg !22\n%p = load volatile ptr, ptr %slot, !dbg !22\n\
                           #dbg_value(ptr %p, !21, !DIExpression(DW_OP_LLVM_tag_offset, 1), !22)\n%v = load volatile i32, ptr %p";
    let ir = with_record("")
        .replace("%v = load i32, ptr %amount", through_pointer)
        .replace("size: 32", "size: 64");
    assert_eq!(summaries(&check(&ir)), ["bare-tag-offset main amount"]);
    assert_gdb_sees(
        &build_both(&ir, Safety::Safe),
        "break toy.src:6; run; p (amount & 0xffffffff) == 42",
        &["1"],
        &["0"],
    );
}
