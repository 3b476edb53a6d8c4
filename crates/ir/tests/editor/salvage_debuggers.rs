//! gdb and lldb give untyped values different signs, and must both read a salvaged record rightly.

use std::fmt::Write;

use dbgkeep_ir::edit::DebugUses;
use dbgkeep_ir::{Op, text};
use dbgkeep_testkit::Scratch;

const ARITHMETIC: [&str; 6] = ["ashr", "lshr", "sdiv", "srem", "udiv", "urem"];
const COMPARISONS: [&str; 9] = ["slt", "sle", "sgt", "sge", "ult", "ule", "ugt", "uge", "eq"];
const INPUTS: [(i64, i64); 7] = [
    (-77, 3),
    (77, 3),
    (77, -3),
    (-77, -3),
    (5, 5),
    (i64::MIN + 1, 7),
    (i64::MAX, -9),
];

/// One variable for each instruction, in a function that keeps its arguments in registers.
fn probe() -> String {
    let (mut code, mut variables, mut count) = (String::new(), String::new(), 0);
    for (ty, width, left, right) in [("i64", 6, "%a", "%b"), ("i32", 7, "%c", "%d")] {
        writeln!(code, "%few.{ty} = and {ty} {right}, 31").unwrap();
        let few = format!("%few.{ty}");
        for op in ARITHMETIC.into_iter().chain(COMPARISONS) {
            let is_shift = op.ends_with("shr");
            let rights = match is_shift {
                true => [&few, "0", "5"],
                false => [right, "-3", "5"],
            };
            for (index, right) in rights.into_iter().enumerate() {
                let (name, node) = (format!("{op}_{ty}_{index}"), 100 + count);
                let (prefix, result, kind) = match ARITHMETIC.contains(&op) {
                    true => ("", ty, width),
                    false => ("icmp", "i1", 8),
                };
                writeln!(code, "%{name} = {prefix} {op} {ty} {left}, {right}").unwrap();
                writeln!(
                    code,
                    "#dbg_value({result} %{name}, !{node}, !DIExpression(), !5)"
                )
                .unwrap();
                writeln!(
                    variables,
                    r#"!{node} = !DILocalVariable(name: "{name}", scope: !3, type: !{kind})"#
                )
                .unwrap();
                count += 1;
            }
        }
    }
    format!(
        r#"declare void @use(i64, i64, i32, i32)
define void @probe(i64 %a, i64 %b, i32 %c, i32 %d) !dbg !3 {{
{code}call void @use(i64 %a, i64 %b, i32 %c, i32 %d), !dbg !5
ret void
}}
!llvm.dbg.cu = !{{!0}}
!llvm.module.flags = !{{!2}}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, isOptimized: true, emissionKind: FullDebug)
!1 = !DIFile(filename: "probe.c", directory: ".")
!2 = !{{i32 2, !"Debug Info Version", i32 3}}
!3 = distinct !DISubprogram(name: "probe", file: !1, line: 1, type: !4, spFlags: DISPFlagDefinition, unit: !0)
!4 = !DISubroutineType(types: !{{null}})
!5 = !DILocation(line: 2, scope: !3)
!6 = !DIBasicType(name: "long", size: 64, encoding: DW_ATE_signed)
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!8 = !DIBasicType(name: "bool", size: 8, encoding: DW_ATE_boolean)
{variables}"#
    )
}

fn salvaged(source: &str, debug_intrinsics: bool) -> Vec<u8> {
    let mut module = text::read(source.as_bytes()).unwrap();
    module.dialect.debug_intrinsics = debug_intrinsics;
    let function = module.find_global(b"probe").unwrap();
    module.edit(function, |editor| {
        for inst in editor.insts().collect::<Vec<_>>().into_iter().rev() {
            if matches!(editor[inst].op, Op::Binary(_) | Op::ICmp(_)) {
                editor.erase(inst, DebugUses::Salvage);
            }
        }
    });
    text::write(&module)
}

/// What the variable of this name holds.
fn expected(name: &str, (left, right): (i64, i64)) -> String {
    let [op, ty, index] = name.split('_').collect::<Vec<_>>()[..] else {
        panic!("{name}")
    };
    let rights = match op.ends_with("shr") {
        true => [right & 31, 0, 5],
        false => [right, -3, 5],
    };
    let spare_bits = if ty == "i32" { 32 } else { 0 };
    let signed = |value: i64| value << spare_bits >> spare_bits;
    let unsigned = |value: i64| (value as u64) << spare_bits >> spare_bits;
    let both = [left, rights[index.parse::<usize>().unwrap()]];
    let ([a, b], [x, y]) = (both.map(signed), both.map(unsigned));
    let order = if op.starts_with('s') {
        a.cmp(&b)
    } else {
        x.cmp(&y)
    };
    match op {
        "ashr" => (a >> b).to_string(),
        "lshr" => signed((x >> y) as i64).to_string(),
        "sdiv" => (a / b).to_string(),
        "srem" => (a % b).to_string(),
        "udiv" => signed((x / y) as i64).to_string(),
        "urem" => signed((x % y) as i64).to_string(),
        "slt" | "ult" => order.is_lt().to_string(),
        "sle" | "ule" => order.is_le().to_string(),
        "sgt" | "ugt" => order.is_gt().to_string(),
        "sge" | "uge" => order.is_ge().to_string(),
        _ => order.is_eq().to_string(),
    }
}

#[test]
fn both_debuggers_show_salvaged_values_of_either_sign() {
    check_in_debuggers("clang-22", salvaged(&probe(), false));
}

#[test]
fn they_do_so_without_the_comparison_operators_that_llvm_16_lacks() {
    check_in_debuggers("clang-16", salvaged(&probe(), true));
}

fn check_in_debuggers(clang: &str, ir: Vec<u8>) {
    let scratch = Scratch::new();
    scratch.write("probe.ll", ir);
    let call = |(a, b): (i64, i64)| format!("probe({a}, {b}, (int){a}, (int){b});");
    let main = "void probe(long, long, int, int); void use(long a, long b, int c, int d) {}";
    let calls = INPUTS.map(call).concat();
    scratch.write("main.c", format!("{main} int main(void) {{ {calls} }}"));
    let build = "-O2 -w -Xclang -disable-llvm-passes probe.ll main.c -o probe";
    scratch.run(clang, &build.split(' ').collect::<Vec<_>>());
    let script = |start: [&'static str; 2], show| {
        [&start[..], &[show, "continue"].repeat(INPUTS.len())].concat()
    };
    let gdb = scratch.gdb("probe", &script(["break probe.c:2", "run"], "info locals"));
    let lldb = scratch.lldb("probe", &script(["b probe.c:2", "run"], "frame variable"));
    for (debugger, printed) in [("gdb", gdb), ("lldb", lldb)] {
        let mut hits = std::collections::HashMap::<&str, usize>::new();
        let mut wrong = Vec::new();
        for (left, shown) in printed.lines().filter_map(|line| line.split_once(" = ")) {
            let name = left.rsplit(' ').next().unwrap();
            // Unsigned division of whole words is not salvaged.
            if !name.contains("_i")
                || ["udiv_i64", "urem_i64"]
                    .iter()
                    .any(|it| name.starts_with(it))
            {
                continue;
            }
            let hit = hits.entry(name).or_default();
            if shown != expected(name, INPUTS[*hit]) {
                wrong.push(format!("{name} of {:?} is {shown}", INPUTS[*hit]));
            }
            *hit += 1;
        }
        assert!(wrong.is_empty(), "{debugger}: {wrong:#?}");
        assert_eq!(hits.values().sum::<usize>(), 84 * INPUTS.len(), "{printed}");
    }
}
