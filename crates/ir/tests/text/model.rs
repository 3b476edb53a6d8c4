//! What the model says of a module that was read.

use dbgkeep_ir::{Field, Location, NodeKind, Uniquing, text};

use crate::reference::printed_by;

#[test]
fn sizes_and_offsets_are_llvms() {
    let types = [
        "i1",
        "i24",
        "i128",
        "i200",
        "x86_fp80",
        "ptr",
        "ptr addrspace(3)",
        "<3 x float>",
        "<5 x i1>",
        "[3 x i24]",
        "{}",
        "{ i8, i64, i8 }",
        "<{ i8, i64 }>",
        "{ i8, [2 x { double, i8 }], fp128 }",
    ];
    for layout in [
        "",
        "e-p3:32:32-i64:64-i128:128-f80:128",
        "E-p:32:32-f64:32:64-f80:32-v128:64-a:64",
    ] {
        let mut input = format!("target datalayout = \"{layout}\"\n");
        for (n, ty) in types.iter().enumerate() {
            input += &format!(
                "@s{n} = global i32 ptrtoint (ptr getelementptr ({ty}, ptr null, i32 1) to i32)\n"
            );
            input += &format!(
                "@a{n} = global i32 ptrtoint (ptr getelementptr ({{ i8, {ty} }}, ptr null, i32 0, i32 1) to i32)\n"
            );
            input += &format!("@t{n} = external global {ty}\n");
        }
        let folded = printed_by("opt-22", input.as_bytes(), &["-passes=globalopt"]).unwrap();
        let (ours, theirs) = (
            text::read(input.as_bytes()).unwrap(),
            text::read(folded.as_bytes()).unwrap(),
        );
        for (n, ty) in types.iter().enumerate() {
            let folded = |prefix| {
                let global = theirs.global(
                    theirs
                        .find_global(format!("{prefix}{n}").as_bytes())
                        .unwrap(),
                );
                theirs
                    .as_unsigned(global.as_variable().unwrap().initializer.unwrap())
                    .unwrap() as u64
            };
            let global = ours.global(ours.find_global(format!("t{n}").as_bytes()).unwrap());
            let found = ours.layout_of(global.value_type).unwrap();
            assert_eq!(
                (found.alloc_bytes, found.align.bytes()),
                (folded("s"), folded("a")),
                "{ty} in {layout:?}"
            );
        }
    }
}

#[test]
fn a_struct_that_contains_itself_has_no_size() {
    let module =
        text::read(b"%a = type { [2 x %b] }\n%b = type { %a }\n@g = external global %a").unwrap();
    assert_eq!(
        module.layout_of(module.global(module.find_global(b"g").unwrap()).value_type),
        None
    );
}

#[test]
fn an_added_node_that_equals_one_read_is_that_node() {
    let input = b"!5 = !DILocation(line: 3, scope: !4294967295)\n!4294967295 = !DINamespace(scope: null, name: \"n\")";
    let mut module = text::read(input).unwrap();
    let [location, scope] = [5, u32::MAX].map(|number| module.metadata.by_number(number).unwrap());
    let name = module.add_symbol(b"n");
    let metadata = &mut module.metadata;
    assert_eq!(
        metadata.add_node(
            NodeKind::Namespace,
            Uniquing::Uniqued,
            &[(Field::Name, name.into())]
        ),
        scope
    );
    assert_eq!(metadata.add_location(Location::new(3, 0, scope)), location);
    let other = metadata.add_location_as(Location::new(3, 0, scope), Uniquing::Distinct);
    assert_eq!(metadata.number(other), Some(6));
}

#[test]
fn a_ring_of_scopes_has_no_subprogram() {
    let input = b"!0 = !DILocation(scope: !1)\n!1 = !DILexicalBlock(scope: !2)\n!2 = !DILexicalBlock(scope: !3)\n!3 = !DILexicalBlock(scope: !2)";
    let module = text::read(input).unwrap();
    assert_eq!(
        module
            .node(module.metadata.by_number(0).unwrap())
            .subprogram(),
        None
    );
}

#[test]
fn colliding_names_get_a_suffix() {
    let mut module = text::read(b"define void @f(i8 %x, i8 %x.1, i8 %y) {\n  ret void\n}").unwrap();
    module.with_body(module.find_global(b"f").unwrap(), |_, body| {
        body.set_name(body.arguments().last().unwrap(), b"x")
    });
    assert!(
        String::from_utf8(text::write(&module))
            .unwrap()
            .contains("(i8 %x, i8 %x.1, i8 %x.2)")
    );
}

#[test]
fn an_intrinsic_without_a_declaration_has_the_type_of_its_first_call() {
    let input = "define i32 @f(i32 %a, i64 %b) {
          %x = call i32 @llvm.ctpop(i32 %a)
          %y = call i64 @llvm.ctpop(i64 %b)
          ret i32 %x
        }";
    let module = text::read(input.as_bytes()).unwrap();
    let intrinsic = module.global(module.find_global(b"llvm.ctpop").unwrap());
    assert_eq!(text::show::ty(&module, intrinsic.value_type), "i32 (i32)");
    let written = String::from_utf8(text::write(&module)).unwrap();
    assert!(written.contains("call i64 @llvm.ctpop(i64 %b)") && !written.contains("declare"));
}
