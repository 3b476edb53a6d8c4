//! What is refused or left alone, and what is said about it.

use dbgkeep_ir::text;
use dbgkeep_passes::{Pass, run};
use dbgkeep_testkit::Scratch;

#[test]
fn an_unknown_name_lists_the_known_ones() {
    let message = "mem2reg".parse::<Pass>().unwrap_err().to_string();
    assert!(message.contains("\"mem2reg\""), "{message}");
    for pass in Pass::ALL {
        assert!(message.contains(pass.name()), "{message}");
        assert_eq!(pass.name().parse(), Ok(*pass));
    }
}

/// Each body has `|` for a new line, and `>` in front of its fault.
const BROKEN: [(&str, &str); 10] = [
    (
        ">%a = add i32 %b, 1|%b = add i32 %n, 1|ret i32 %a",
        "not defined on every path",
    ),
    (
        "br i1 %c, label %x, label %y|x:|%a = add i32 %n, 1|br label %y|y:|>ret i32 %a",
        "not defined on every path",
    ),
    (
        "br i1 %c, label %x, label %y|x:|br label %y|y:|>%a = phi i32 [1, %x]|ret i32 %a",
        "one entry for each edge",
    ),
    (
        "br i1 %c, label %x, label %x|x:|>%a = phi i32 [1, %entry], [2, %entry]|ret i32 %a",
        "two values",
    ),
    (
        "br label %x|x:|%a = add i32 %n, 1|>%b = phi i32 [1, %entry]|ret i32 %b",
        "not a phi",
    ),
    (">br label %entry", "entry block"),
    (">ret i64 0", "result type"),
    (">%a = zext i32 %n to i8|ret i32 0", "cannot convert"),
    (
        ">switch i32 %n, label %x [i32 1, label %x i32 1, label %x]|x:|ret i32 0",
        "repeated",
    ),
    (
        ">%a = invoke i32 @f(i32 0, i1 %c) to label %x unwind label %x|x:|ret i32 0",
        "no pad",
    ),
];

#[test]
fn broken_ir_is_refused_at_its_fault_and_left_unchanged() {
    let scratch = Scratch::new();
    for (body, complaint) in BROKEN {
        let marked =
            format!("define i32 @f(i32 %n, i1 %c) {{\nentry:\n%dead = add i32 1, 1\n{body}\n}}\n");
        let ir = marked.replace('|', "\n").replace('>', "");
        assert_eq!(
            scratch
                .try_run("opt-22", &["-disable-output"], ir.as_bytes())
                .code,
            Some(1)
        );
        let mut module =
            text::read(ir.as_bytes()).unwrap_or_else(|error| panic!("{body}: {error}"));
        let before = text::write(&module);
        let error = run(&mut module, &[Pass::Dce]).unwrap_err();
        let message = error.to_string();
        assert!(
            message.starts_with("in `@f`") && message.contains(complaint),
            "{message}"
        );
        assert_eq!(error.offset_bytes(), marked.find('>'), "{message}");
        assert_eq!(text::write(&module), before);
    }
}

#[test]
fn a_module_that_is_all_optnone_is_left_alone_with_one_warning() {
    let ir = b"define void @f() noinline optnone {\n  %slot = alloca i32\n  ret void\n}\n";
    let mut module = text::read(ir).unwrap();
    let warnings = run(&mut module, &[Pass::Sroa, Pass::Dce]).unwrap();
    assert!(matches!(&warnings[..], [only] if only.to_string().contains("-disable-O0-optnone")));
    assert_eq!(module.definitions().next().unwrap().1.insts().count(), 2);
}
