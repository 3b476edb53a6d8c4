//! Every kind of thing that the builder makes, as gdb shows it.

use dbgkeep::build::{FunctionBuilder, ModuleBuilder, SourceType, Target, Unit};
use dbgkeep::ir::{BinaryOp, CastOp, GlobalId, Module, TypeId};
use dbgkeep::passes::Pass;
use dbgkeep::vocabulary::*;
use dbgkeep_testkit::Scratch;

fn builder(target: &Target) -> ModuleBuilder {
    ModuleBuilder::new(target, &Unit::new(DW_LANG_C11, "list.c", "."))
}

struct Types {
    char: SourceType,
    long: SourceType,
    double: SourceType,
    colour: SourceType,
    text: SourceType,
    node: SourceType,
    link: SourceType,
}

fn types(builder: &mut ModuleBuilder) -> Types {
    let char = builder.basic_type("char", TypeId::I8, DW_ATE_signed_char);
    let long = builder.basic_type("long", TypeId::I64, DW_ATE_signed);
    let double = builder.basic_type("double", TypeId::DOUBLE, DW_ATE_float);
    let colour = builder.enum_type("Colour", 1, char, &[("Unset", -1), ("Red", 0), ("Blue", 7)]);
    let node = builder.declare_struct("Node", 2);
    let pointer = builder.pointer_type(Some(node));
    let link = builder.typedef("Link", 3, pointer);
    let pair = builder.array_type(long, 2);
    builder.define_struct(
        node,
        &[("colour", colour), ("values", pair), ("next", link)],
    );
    let constant = builder.const_type(char);
    let text = builder.pointer_type(Some(constant));
    Types {
        char,
        long,
        double,
        colour,
        text,
        node,
        link,
    }
}

/// `long second(Link list, char extra) { return list->next->values[1] + extra; }`, in a header.
fn define_second(builder: &mut ModuleBuilder, types: &Types) -> GlobalId {
    let parameters = [("list", types.link), ("extra", types.char)];
    let second = builder.declare_function("list_second", &parameters, Some(types.long));
    builder.set_source_name(second, "second");
    builder.set_file("list.h", ".");
    builder.define_function(second, 10, |f| {
        let mut place = f.parameter(0);
        f.at(11, 3);
        for field in ["next", "values"] {
            let node = f.deref(place).unwrap();
            place = f.field(node, field).unwrap();
        }
        let one = f.integer(types.long, 1);
        let element = f.element(place, one).unwrap();
        let (value, extra) = (f.load(element), f.load(f.parameter(1)));
        let extra = f.cast(CastOp::SExt, extra, types.long);
        let sum = f.binary(BinaryOp::Add, value, extra);
        f.builder().set_file("exit.inc", ".");
        f.at(90, 1).ret(Some(sum));
    });
    builder.set_file("list.c", ".");
    second
}

fn fill_main(f: &mut FunctionBuilder<'_>, types: &Types, second: GlobalId) {
    let tail = f.builder().global_variable("tail", 5, types.node, None);
    let head = f.at(21, 3).variable("head", types.node);
    let (next, colour) = (
        f.field(head, "next").unwrap(),
        f.field(head, "colour").unwrap(),
    );
    let (unset, one) = (f.integer(types.colour, -1), f.integer(types.long, 1));
    f.store(next, tail.address());
    f.store(colour, unset);
    let values = f.field(tail, "values").unwrap();
    let (element, forty) = (f.element(values, one).unwrap(), f.integer(types.long, 40));
    f.store(element, forty);
    let (name, text) = (
        f.variable("name", types.text),
        f.builder().c_string(b"%ld left\n"),
    );
    f.store(name, text);
    let printf = f
        .builder()
        .declare_variadic_function("printf", &[("format", types.text)], None);
    f.call(printf, &[text, forty]);
    let nine = f.builder().array_type(types.char, 9);
    let word = f
        .builder()
        .union_type("Word", 6, &[("bytes", nine), ("whole", types.long)]);
    let word = f.variable("word", word);
    let whole = f.field(word, "whole").unwrap();
    f.store(whole, forty);
    let half = f.float(types.double, 0.5);
    f.binding("half", types.double, half);
    let two = f.integer(types.char, 2);
    let result = f.at(22, 3).call(second, &[head.address(), two]);
    f.at(23, 3).ret(Some(result));
}

fn program(target: &Target) -> Module {
    let mut builder = builder(target);
    let types = types(&mut builder);
    let second = define_second(&mut builder, &types);
    let main = builder.declare_function("main", &[], Some(types.long));
    builder.define_function(main, 20, |f| fill_main(f, &types, second));
    builder.finish()
}

#[test]
fn gdb_shows_types_parameters_globals_and_files() {
    let target = if cfg!(target_arch = "aarch64") {
        Target::aarch64_linux()
    } else {
        Target::x86_64_linux()
    };
    let scratch = Scratch::new();
    scratch.write("list.ll", dbgkeep::write(&program(&target)));
    scratch.run("clang-22", &["list.ll", "-o", "list"]);
    let found = scratch.lldb("./list", &["breakpoint set --name second"]);
    assert!(found.contains("at list.h:11"), "{found}");
    let commands = [
        "break list_second",
        "break exit.inc:90",
        "run",
        "print list->colour",
        "print list->next->values",
        "whatis list",
        "print &tail == list->next",
        "up",
        "info locals",
        "whatis name",
        "print word.bytes[0]",
        "print sizeof word",
        "continue",
        "continue",
    ];
    let output = scratch.gdb("./list", &commands);
    for expected in [
        "extra=2 '\\002') at ./list.h:11",
        "$1 = Unset",
        "$2 = {0, 40}",
        "type = Link",
        "$3 = 1",
        "in main () at ./list.c:22",
        " \"%ld left\\n\"",
        "40 left\n",
        "type = const char *",
        "$4 = 40",
        "$5 = 16",
        "half = 0.5",
        ") at ./exit.inc:90",
        "exited with code 052",
    ] {
        assert!(output.contains(expected), "no `{expected}` in\n{output}");
    }
}

#[test]
fn llvm_accepts_each_target_without_a_word() {
    let small = Target::new(
        "i686-pc-linux-gnu",
        "e-m:e-p:32:32-p270:32:32-p271:32:32-p272:64:64-i128:128-f64:32:64-f80:32-n8:16:32-S128",
    );
    for (target, node_size) in [
        (Target::x86_64_linux(), 256),
        (Target::aarch64_linux(), 256),
        (small.unwrap(), 192),
    ] {
        let text = dbgkeep::write(&program(&target));
        let verified = Scratch::new().try_run("opt-22", &["-S", "-passes=verify"], &text);
        assert_eq!((verified.code, verified.stderr.as_str()), (Some(0), ""));
        assert!(
            verified
                .stdout
                .contains(&format!("line: 2, size: {node_size}, elements"))
        );
    }
    assert!(Target::new("x86_64", "p:x").is_err());
}

#[test]
fn no_rule_objects_before_or_after_the_passes() {
    let mut module = program(&Target::x86_64_linux());
    for passes in [&[][..], &[Pass::Sroa, Pass::Dce, Pass::MergeBlocks]] {
        dbgkeep::passes::run(&mut module, passes).unwrap();
        let findings = dbgkeep::lint::check(&module, &Default::default());
        assert!(findings.is_empty(), "{findings:?}");
    }
    assert!(
        !String::from_utf8(dbgkeep::write(&module))
            .unwrap()
            .contains("%extra.addr")
    );
}

#[test]
fn the_wrong_kind_of_place_has_no_parts() {
    let mut builder = builder(&Target::x86_64_linux());
    let types = types(&mut builder);
    let function = builder.declare_function("f", &[("node", types.node)], None);
    builder.define_function(function, 1, |f| {
        let (node, zero) = (f.parameter(0), f.integer(types.long, 0));
        assert_eq!(
            [
                f.field(node, "missing"),
                f.element(node, zero),
                f.deref(node)
            ],
            [None; 3]
        );
    });
}

#[test]
#[should_panic = "nothing follows a block's terminator"]
fn code_after_a_terminator_is_refused() {
    let mut builder = builder(&Target::x86_64_linux());
    let function = builder.declare_function("f", &[], None);
    builder.define_function(function, 1, |f| {
        f.ret(None);
        f.unreachable();
    });
}
