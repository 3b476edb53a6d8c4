//! What gdb and lldb each make of the same debug info.

use std::fmt::Write;
use std::ops::ControlFlow;

use dbgkeep_dwarf::{Debugger, Layout, MachineFrame, Reading, Variable};
use dbgkeep_testkit::Scratch;
use dbgkeep_trace::tracer::{Launch, Program};
use serde_json::json;

use crate::{
    build_pair, commands, confirm_in_gdb, confirm_in_lldb, finding, run, scratch_with, validate,
};

/// A type, and the bytes of a location. `rbx` is 0x1234, `rcx` 0x55 and `r14` -8.
const LOCATIONS: [(&str, &str); 29] = [
    // Holes.
    ("pair", "0x93,8, 0x37,0x9f,0x93,8"),
    ("pair", "0x37,0x9f,0x93,8, 0x93,8"),
    ("pair", "0x37,0x9f,0x93,8"),
    ("long", "0x93,4, 0x37,0x9f,0x93,4"),
    ("long", "0x37,0x9f,0x93,4"),
    // Values that are narrower or wider than their variable or their piece.
    ("pair", "0x37,0x9f"),
    ("pair", "0x11,0x7f,0x9f,0x93,16"),
    ("pair", "0x53"),
    ("long", "0x11,0x7f,0xa8,int-unit,0x9f"),
    ("long", "0x9e,4,1,2,3,4,0x93,8"),
    ("int", "0x37,0x9f,0x93,8"),
    // Arithmetic: a comparison, a shift, a division and a remainder of negative numbers.
    ("int", "0x7e,0,0x31,0x2d,0x9f"),
    ("int", "0x11,0x7f,0x31,0x2d,0x9f"),
    ("long", "0x7e,0,0x31,0x26,0x9f"),
    ("long", "0x7e,0,0x32,0x1b,0x9f"),
    ("long", "0x11,0x79,0x32,0x1d,0x9f"),
    // Conversions.
    ("int", "0x11,0x7f,0xa8,byte-unit,0x34,0x25,0x9f"),
    (
        "long",
        "0x11,0x7f,0xa8,byte-unit,0xa8,int-unit,0x34,0x22,0x9f",
    ),
    ("long", "0x11,0x7f,0xa8,byte-unit,0xa8,long-unit,0x9f"),
    // Operators that only gdb has.
    ("long", "0xa5,3,long-unit,0x9f"),
    ("int", "0xa4,int-unit,4,1,0,0,0,0x9f"),
    ("long", "0x37,0xa9,long-unit,0x9f"),
    // Errors.
    ("int", "0x31,0x30,0x1b,0x9f"),
    ("int", "0x22,0x9f"),
    ("int", "0x33"),
    ("long", "0x77,0,0x94,16,0x9f"),
    ("long", "0x53,0x31,0x22,0x9f"),
    // An entry value that nothing supplies costs the other piece too.
    ("pair", "0xa3,1,0x55,0x9f,0x93,8, 0x37,0x9f,0x93,8"),
    ("long", "0xa3,1,0x55,0x9f"),
];

const PROGRAM: &str = r#"
.text
.globl main
.type main, @function
main: .cfi_startproc
  movq $0x1234, %rbx; movq $0x55, %rcx; movq $-8, %r14
.globl stop
.type stop, @function
stop: ud2
end: .cfi_endproc
.section .note.GNU-stack, "", @progbits
.section .debug_abbrev, "", @progbits
.byte 1,0x11,1, 3,8, 0x13,0x0b, 0x11,1, 0x12,1, 0,0
.byte 2,0x2e,1, 3,8, 0x11,1, 0x12,1, 0,0
.byte 3,0x34,0, 3,8, 0x49,0x13, 2,0x18, 0,0
.byte 4,0x24,0, 3,8, 0x3e,0x0b, 0x0b,0x0b, 0,0
.byte 5,0x13,1, 3,8, 0x0b,0x0b, 0,0
.byte 6,0x0d,0, 3,8, 0x49,0x13, 0x38,0x0b, 0,0, 0
.section .debug_info, "", @progbits
unit: .long unit_end - unit - 4; .short 4; .long 0; .byte 8
.byte 1; .asciz "views.c"; .byte 12; .quad main, end
int: .byte 4; .asciz "int"; .byte 5, 4
long: .byte 4; .asciz "long"; .byte 5, 8
byte: .byte 4; .asciz "byte"; .byte 7, 1
pair: .byte 5; .asciz "pair"; .byte 16
.byte 6; .asciz "a"; .long long - unit; .byte 0
.byte 6; .asciz "b"; .long long - unit; .byte 8, 0
.byte 2; .asciz "main"; .quad main, end
"#;

/// What the model expects of a debugger.
#[derive(Debug)]
enum Expected {
    /// `None` for a scalar that is optimised out.
    Scalars(Vec<Option<String>>),
    Missing,
    Error(String),
}

fn expect<'a>(frame: &MachineFrame<'a>, variable: Variable<'a>, debugger: Debugger) -> Expected {
    let layout = Layout::of(variable.ty().unwrap());
    let location = variable.location_at(frame.address()).unwrap();
    match frame.clone().shown_by(debugger).read(location, &layout) {
        Reading::Value(contents) => {
            let scalars = layout.parts.iter();
            Expected::Scalars(
                scalars
                    .map(|it| Some(it.format(it.value(&contents)?)))
                    .collect(),
            )
        }
        Reading::OptimizedOut => Expected::Missing,
        Reading::Error(error) => Expected::Error(error.as_printed_by(debugger)),
    }
}

fn fits(expected: &Expected, printed: &str) -> bool {
    let is_missing = |text: &str| {
        let signs = [
            "<optimized out>",
            "<synthetic pointer>",
            "DW_OP_entry_value",
            "Unhandled opcode",
        ];
        signs.iter().any(|sign| text.contains(sign))
    };
    match expected {
        Expected::Missing => is_missing(printed),
        Expected::Error(words) => printed.contains(words),
        Expected::Scalars(scalars) => {
            let fields: Vec<_> = printed
                .trim_matches(['(', ')', '{', '}'])
                .split(", ")
                .collect();
            fields.len() == scalars.len()
                && fields
                    .iter()
                    .zip(scalars)
                    .all(|(field, scalar)| match scalar {
                        Some(value) => field.rsplit("= ").next() == Some(value),
                        None => is_missing(field),
                    })
        }
    }
}

#[test]
fn odd_locations_are_read_as_each_debugger_reads_them() {
    let mut text = PROGRAM.to_owned();
    for (index, (ty, bytes)) in LOCATIONS.iter().enumerate() {
        let variable = format!(".byte 3; .asciz \"v{index}\"; .long {ty} - unit");
        writeln!(text, "{variable}; .byte 2f - 1f\n1: .byte {bytes}\n2:").unwrap();
    }
    let scratch = Scratch::new();
    scratch.write("views.s", text + ".byte 0, 0\nunit_end:\n");
    run(&scratch, "clang-22 -no-pie views.s -o views");
    let program = Program::open(&scratch.path("views")).unwrap();
    let stop = program.info.symbols().iter().find(|it| it.name == "stop");
    let stop = stop.unwrap().addresses.start;
    let at_stop = format!("breakpoint set -s views -a {stop:#x}");
    let outputs = [
        (Debugger::Gdb, scratch.gdb("views", &["run", "info locals"])),
        (
            Debugger::Lldb,
            scratch.lldb("views", &[&at_stop, "run", "frame variable"]),
        ),
    ];
    let mut checked = 0;
    let check = |frame: &MachineFrame, checked: &mut usize| {
        for (debugger, output) in &outputs {
            for variable in frame.frames()[0].variables() {
                let start = format!("{} = ", variable.name());
                let printed = output
                    .lines()
                    .find_map(|line| Some(line.split_once(&start)?.1));
                let printed = printed.unwrap_or_else(|| panic!("no {start} in\n{output}"));
                let expected = expect(frame, variable, *debugger);
                assert!(
                    fits(&expected, printed),
                    "{debugger:?}: {start}{printed}, not {expected:?}"
                );
                *checked += 1;
            }
        }
    };
    let traced = program.trace(&Launch::default(), [stop], |thread| {
        check(&thread.frame(), &mut checked);
        ControlFlow::Break(())
    });
    traced.unwrap();
    assert_eq!(checked, 2 * LOCATIONS.len());
}

#[test]
fn an_enum_without_its_tag_shows_the_wrong_variant() {
    let scratch = scratch_with(&["tagless.rs"]);
    run(&scratch, "rustc -g tagless.rs -o slow");
    run(&scratch, "rustc -g -O tagless.rs -o fast");
    let result = validate(&scratch, "");
    let option = finding(&result, "o", 10);
    assert_eq!([&option["shown"], &option["expected"]], ["None", "Some"]);
    confirm_in_gdb(&scratch, "fast", option);

    // While it still has its tag, it is in two registers.
    let abort = &result["aborts_gdb_13"][0];
    assert_eq!(abort["variable"], "o");
    let mut arguments = vec![
        "-nx",
        "-batch",
        "-ex",
        "maintenance set internal-error corefile no",
    ];
    arguments.extend(
        commands(abort, "gdb")
            .into_iter()
            .flat_map(|it| ["-ex", it]),
    );
    arguments.push("fast");
    let finished = scratch.try_run("gdb", &arguments, b"");
    assert!(finished.stderr.contains("internal-error"), "{finished:?}");
}

#[test]
fn a_missing_field_is_a_zero_in_lldb_only() {
    let scratch = Scratch::new();
    let source = "volatile long seen;
        struct span { long start, length; };
        __attribute__((noinline)) long first(const long *p) {
          struct span r = {p[0], p[1]};
          seen = 1;
          return r.start;
        }
        int main(int n) { long p[2] = {n + 1, n + 2}; return first(p) != 2; }";
    scratch.write("span.c", source);
    build_pair(&scratch, "clang-22", "span.c");
    assert_eq!(validate(&scratch, "")["wrong"], json!([]));
    let result = validate(&scratch, "--debugger lldb");
    let length = finding(&result, "r.length", 5);
    assert_eq!([&length["shown"], &length["expected"]], ["0", "3"]);
    confirm_in_lldb(&scratch, "fast", length);
}
