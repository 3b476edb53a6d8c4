//! Runs passes from text to text, and holds the judges that share none of their logic.

use dbgkeep_ir::text;
use dbgkeep_passes::Pass;
use dbgkeep_testkit::Scratch;

pub const ALL_PASSES: &str = "pointer-args,sroa,dce,merge-code,merge-blocks,dce";

/// The flags with which clang prints IR that is unoptimised but may be optimised.
pub const UNOPTIMIZED_IR: [&str; 6] = [
    "-O1",
    "-Xclang",
    "-disable-llvm-passes",
    "-S",
    "-emit-llvm",
    "-w",
];

#[track_caller]
pub fn transform(ir: &str, passes: &str) -> String {
    let mut module = text::read(ir.as_bytes()).unwrap();
    let passes: Vec<Pass> = passes.split(',').map(|it| it.parse().unwrap()).collect();
    dbgkeep_passes::run(&mut module, &passes).unwrap();
    String::from_utf8(text::write(&module)).unwrap()
}

/// What `opt` prints. It only warns about broken debug info, so it must also be silent.
#[track_caller]
pub fn opt(scratch: &Scratch, version: &str, flag: &str, ir: &str) -> String {
    let mut flags = vec!["-S", flag];
    // LLVM 16 stands for the releases with typed pointers.
    flags.extend((version == "16").then_some("-opaque-pointers=0"));
    let finished = scratch.try_run(format!("opt-{version}"), &flags, ir.as_bytes());
    assert_eq!((finished.code, &*finished.stderr), (Some(0), ""));
    finished.stdout
}

#[track_caller]
pub fn assert_valid(scratch: &Scratch, version: &str, ir: &str, what: &str) {
    println!("verifying {what}");
    opt(scratch, version, "-disable-output", ir);
}

/// The lines inside functions, without records, attachments, comments and attribute groups.
pub fn code_of(ir: &str) -> Vec<String> {
    let is_code = |line: &&str| {
        let is_label = line.split(' ').next().is_some_and(|it| it.ends_with(':'));
        (line.starts_with("  ") || is_label)
            && !line.contains("#dbg_")
            && !line.contains("@llvm.dbg.")
    };
    let bare = |line: &str| {
        let ends = [", !", " #", ";"]
            .into_iter()
            .filter_map(|it| line.find(it));
        line[..ends.min().unwrap_or(line.len())].trim().to_owned()
    };
    let lines = ir.lines().filter(is_code).map(bare);
    lines.filter(|line| !line.is_empty()).collect()
}

#[track_caller]
pub fn assert_same_code(a: &str, b: &str, what: &str) {
    let (a, b) = (code_of(a), code_of(b));
    let difference = a.iter().zip(&b).find(|(a, b)| a != b);
    assert_eq!(difference, None, "debug info changes the code of {what}");
    assert_eq!(a.len(), b.len(), "debug info changes the code of {what}");
}

/// What the module's `main` prints and returns. `None` if it runs for seconds.
#[track_caller]
pub fn execute(scratch: &Scratch, ir: &str, cpu_seconds: u32) -> Option<(i32, String)> {
    let limit = format!("--cpu={cpu_seconds}");
    let args = [&limit, "lli-22", "-O0", "-"];
    let finished = scratch.try_run("prlimit", &args, ir.as_bytes());
    let code = finished.code?;
    assert_eq!(finished.stderr, "");
    Some((code, finished.stdout))
}

pub fn slot_count(ir: &str) -> i64 {
    ir.matches(" = alloca ").count() as i64
}

/// How many slots our `sroa` removes, and how many LLVM's.
pub fn slots_removed(scratch: &Scratch, version: &str, ir: &str) -> (i64, i64) {
    let by_llvm = opt(scratch, version, "-passes=sroa", ir);
    let removed = |after: &str| slot_count(ir) - slot_count(after);
    (removed(&transform(ir, "sroa")), removed(&by_llvm))
}

/// The size of a seeded run: `default` in CI, and more on request.
pub fn count_from(variable: &str, default: u64) -> u64 {
    std::env::var(variable).map_or(default, |count| count.parse().unwrap())
}

#[test]
fn the_comparison_of_code_ignores_debug_info_and_nothing_else() {
    let plain = "a:\n  %x = add i32 1, 2\n  ret void\n";
    let described =
        "a:  ; preds\n  %x = add i32 1, 2, !dbg !3\n    #dbg_value(i32 %x)\n  ret void\n";
    assert_eq!(code_of(plain), code_of(described));
    assert_ne!(code_of(plain), code_of(&plain.replace("add", "sub")));
    assert_ne!(code_of(plain), code_of(&plain.replace("a:", "b:")));
}
