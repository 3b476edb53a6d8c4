//! The two models, and the signature between them.

use super::{Compiled, calls};
use crate::machine::{Link, Slot, is_in_frame};
use crate::report::Obstacle;
use crate::signature::Passing;
use crate::term::Leaf;

/// Whether a slot still holds the first call's result at the second call.
fn keeps_result_in_a_slot(source: &str) -> bool {
    let kept = Compiled::new(source).analyse(|terms, analysis| {
        let [first, second, ..] = calls(analysis)[..] else {
            panic!("two calls")
        };
        let is_result =
            |leaf| matches!(leaf, Leaf::Result { instruction, .. } if instruction == first);
        let mut cells = analysis.step(second).unwrap().before.cells().iter();
        cells.any(|it| is_in_frame(terms, it.place.base) && terms.has_leaf(it.value, is_result))
    });
    kept.unwrap()
}

#[test]
fn an_indexed_store_forgets_the_slots_that_it_can_reach() {
    let source = |index: &str| {
        format!(
            "long f(long i, unsigned char c) {{ long a[300]; a[1] = get(0); a[{index}] = 7; note(0); return a[get(1)]; }}"
        )
    };
    assert!(keeps_result_in_a_slot(&source("c + 2")));
    assert!(!keeps_result_in_a_slot(&source("c - 97")));
    assert!(!keeps_result_in_a_slot(&source("i + 200")));
}

#[test]
fn a_function_that_returns_twice_or_has_another_convention_is_skipped() {
    let obstacle = |source: &str| Compiled::new(source).analyse(|_, _| ()).err();
    let jumps =
        "#include <setjmp.h>\njmp_buf b; long f(long a) { if (setjmp(b)) note(a); return a; }";
    assert_eq!(obstacle(jumps), Some(Obstacle::ReturnsTwice));
    for convention in ["preserve_none", "ms_abi"] {
        let indirect = format!(
            "long f(long a, void (__attribute__(({convention})) *g)(long)) {{ g(a); return a; }}"
        );
        assert_eq!(obstacle(&indirect), Some(Obstacle::CallingConvention));
    }
    assert_eq!(
        obstacle("long f(long a, void (*g)(long)) { g(a); return a; }"),
        None
    );
}

#[test]
fn a_symbol_that_the_linker_may_replace_or_move_has_no_fixed_address() {
    let link = |definition: &str, flags: &[&str]| {
        let source = format!("{definition} long f(long i) {{ return v[i]; }}");
        let link = Compiled::from_two(&source, &source, flags).analyse(|_, analysis| {
            let program = analysis.program;
            program.link_of(program.module.find_global(b"v").unwrap())
        });
        link.unwrap().unwrap()
    };
    assert!(matches!(
        link("int v[4] = {1};", &["-fPIE"]),
        Link::Defined(_)
    ));
    assert!(matches!(
        link("int v[4] = {1};", &["-fPIC"]),
        Link::Symbolic { .. }
    ));
    assert!(matches!(
        link("__attribute__((weak)) int v[4] = {1};", &["-fPIE"]),
        Link::Symbolic { .. }
    ));
    assert!(matches!(
        link("static const int v[4] = {5, 1, 9, 2};", &["-fPIE"]),
        Link::Pooled { .. }
    ));
}

#[test]
fn a_parameter_that_is_assigned_says_nothing_about_its_argument() {
    let source =
        "__attribute__((noinline)) static void f(long a, long b) { a = b; note(a); note(b); }
        void g(long x) { f(x, x * 3); f(x + 1, 2); }";
    let signature =
        Compiled::new(source).analyse(|_, it| it.program.signature(it.id.unwrap()).to_vec());
    let signature = signature.unwrap();
    assert!(matches!(signature[0], Passing::Removed(_)), "{signature:?}");
    assert_ne!(signature[1], Passing::In(Slot::Register(4)));
}

#[test]
fn the_source_has_a_variable_as_a_term_at_each_call() {
    let source = "void f(long a) {\n long b = a * 3 + 1;\n note(0);\n b -= a;\n note(1);\n}";
    let values = Compiled::new(source).analyse(|terms, analysis| {
        let source = analysis.source.as_ref().unwrap();
        let variable = analysis
            .function
            .variables
            .iter()
            .find(|it| it.name == b"b")
            .unwrap();
        let mut value_at = |id| {
            let points = (&source.points, analysis.points_at(id));
            let memory_at = |point, base| source.memory_at(point, base);
            let view =
                source
                    .variables
                    .view(terms, analysis.declared(variable), None, points, memory_at);
            terms.print(view.unwrap().parts[0].value, &|_| "a".into())
        };
        calls(analysis)
            .into_iter()
            .map(&mut value_at)
            .collect::<Vec<_>>()
    });
    assert_eq!(values.unwrap(), ["3*a + 1", "2*a + 1"]);
}
