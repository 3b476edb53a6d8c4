//! Text that is not IR gets a message with its position, and never a panic.

use std::fs;

use dbgkeep_ir::text::{self, MAX_NESTING};

use crate::reference::rewrite;
use crate::round_trip::fixtures;

#[test]
fn each_fault_is_named_at_its_place() {
    let in_function = |body: &str| format!("define void @f(i32 %x) {{\n{body}\n}}");
    let cases = [
        (
            in_function("  ad i32 1, 2"),
            "2:3: expected an instruction, found `ad`",
        ),
        (
            in_function("  add i32 %y, 2\n  ret void"),
            "2:11: `%y` is not defined in this function",
        ),
        (
            in_function("  add i64 %x, 2"),
            "2:11: `%x` has the type `i32`, but is used as `i64`",
        ),
        (
            in_function("  br label %x"),
            "2:12: `%x` has the type `i32`, but is used as `label`",
        ),
        (
            in_function("  %x = add i32 1, 2"),
            "2:3: `%x` is defined twice in this function",
        ),
        (
            in_function("  %0 = add i32 1, 2"),
            "2:3: numbers must rise, and the next free one is `%1`",
        ),
        (
            in_function("  %s = store i8 0, ptr null"),
            "2:3: this instruction has no result to name",
        ),
        (
            in_function("  add i32 1, 2"),
            "3:1: the block before this has no terminator, such as `ret` or `br`",
        ),
        (
            in_function("  alloca i8, align 3"),
            "2:20: an alignment must be a power of two, up to 4294967296",
        ),
        (
            in_function("  call void (i8) @f()"),
            "2:20: these arguments do not fit `void (i8)`",
        ),
        (
            in_function("  call void @g()\n  ret void"),
            "2:13: `@g` is not defined",
        ),
        (
            in_function("  ret void, !dbg !7"),
            "2:18: `!7` is not defined",
        ),
        (
            "@g = global %t zeroinitializer".into(),
            "1:13: the type `%t` is not defined",
        ),
        (
            "@g = global i8 0, comdat".into(),
            "1:19: the comdat `$g` is not defined",
        ),
        (
            "@g = global i8 0\r\n@g = global i8 1".into(),
            "2:1: `@g` is defined twice",
        ),
        (
            "@g = global [2 x i8] [i8 0]".into(),
            "1:22: these members do not make up a `[2 x i8]`",
        ),
        (
            "@g = global float 1".into(),
            "1:19: expected a literal of type `float`, found `1`",
        ),
        (
            "\u{feff}@g = global\n".into(),
            "1:12: expected a type, but the file ends here",
        ),
        (
            "source_filename = \"a".into(),
            "1:19: this string has no closing quote",
        ),
        ("!0 = !{}\n!0 = !{}".into(), "2:1: `!0` is defined twice"),
        (
            "!4294967296 = !{}".into(),
            "1:2: expected a number from 0 to 4294967295, found `4294967296`",
        ),
        (
            "!0 = !DILocation(line: 1)".into(),
            "1:1: a `DILocation` needs the field `scope`",
        ),
        (
            "!0 = !DIFile(name: \"a\")".into(),
            "1:14: a `DIFile` has no field `name`",
        ),
        (
            "!0 = !DIBasicType(size: 1, size: 1)".into(),
            "1:28: the field `size` is given twice",
        ),
        (
            "\u{1b}[31m".into(),
            "1:1: expected a function, a global, a type or metadata, found `\u{fffd}`",
        ),
    ];
    for (input, expected) in cases {
        assert_eq!(
            rewrite(input.as_bytes()),
            Err(expected.to_owned()),
            "{input}"
        );
    }
}

#[test]
fn nesting_is_read_up_to_the_limit_and_refused_past_it() {
    let shapes = [
        ("@g = external global ", "[1 x ", "i8", "]"),
        ("@g = external global ", "", "i8", "*"),
        ("@g = external global ", "{ ", "i8", " }"),
        (
            "@g = global ptr ",
            "getelementptr (i8, ptr ",
            "@g",
            ", i8 1)",
        ),
        ("!0 = ", "!{", "", "}"),
        ("!0 = ", "!DINamespace(scope: ", "null", ")"),
        ("^0 = ", "a: ", "b", ""),
    ];
    for (start, open, middle, close) in shapes {
        let nested = |depth: usize| {
            rewrite(
                [start, &open.repeat(depth), middle, &close.repeat(depth)]
                    .concat()
                    .as_bytes(),
            )
        };
        nested(MAX_NESTING as usize - 1).unwrap();
        assert!(
            nested(1_000_000).unwrap_err().contains("limit of 256"),
            "{open}"
        );
    }
}

#[test]
fn aliases_cannot_multiply_a_type() {
    let doubling: String = (1..64)
        .map(|n| format!("%a{n} = type [1 x {{ %a{0}, %a{0} }}]\n", n - 1))
        .collect();
    let error = rewrite(format!("%a0 = type i8\n{doubling}").as_bytes()).unwrap_err();
    assert!(error.contains("exceeds the limit"), "{error}");
}

/// Whatever damaged text is accepted must also be written in a form that is read again.
#[test]
fn damaged_text_is_read_or_refused() {
    let rounds = std::env::var("DBGKEEP_MUTATIONS").map_or(400, |count| count.parse().unwrap());
    let mut random = fastrand::Rng::with_seed(1);
    let (mut accepted, mut refused) = (0, 0);
    for path in [fixtures("syntax", "ll"), fixtures("julia", "ll")].concat() {
        let original = fs::read(path).unwrap();
        let tokens: Vec<&[u8]> = original
            .split_inclusive(|byte| b" ,()\n".contains(byte))
            .collect();
        for _ in 0..rounds {
            let mut damaged = tokens.clone();
            let (place, stray) = (random.usize(..tokens.len()), [random.u8(..)]);
            match random.u8(..5) {
                0 => damaged.truncate(place),
                1 => _ = damaged.remove(place),
                2 => damaged.insert(place, &stray),
                3 => damaged.insert(place, tokens[random.usize(..tokens.len())]),
                _ => damaged[place] = tokens[random.usize(..tokens.len())],
            }
            let damaged = damaged.concat();
            match text::read(&damaged) {
                Ok(module) => {
                    let written = text::write(&module);
                    let again = rewrite(&written);
                    assert!(
                        again.is_ok(),
                        "{again:?}\n{}",
                        String::from_utf8_lossy(&written)
                    );
                    accepted += 1;
                }
                Err(error) => {
                    assert!(error.offset_bytes() <= damaged.len() && error.line() >= 1);
                    refused += 1;
                }
            }
        }
    }
    assert!(accepted > 0 && refused > accepted);
}
