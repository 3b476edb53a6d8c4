//! Functions so large that recursion or a quadratic step would end the test run.

use crate::support::{code_of, count_from, transform};

fn repeated(pattern: &str) -> String {
    let line = |n: u64| {
        pattern
            .replace("NEXT", &(n + 1).to_string())
            .replace('N', &n.to_string())
    };
    (0..size()).map(line).collect()
}

fn size() -> u64 {
    count_from("FUNCTION_SIZE", 10_000)
}

fn remaining(body: &str, passes: &str) -> u64 {
    let ir = format!("@g = global i32 0\ndefine i32 @f(i32 %n, i1 %c) {{\nentry:\n{body}\n}}\n");
    code_of(&transform(&ir, passes)).len() as u64
}

#[test]
fn a_long_chain_of_blocks_and_slots() {
    let slots = repeated("%sN = alloca i32\n");
    let blocks = repeated(
        "br label %bN\nbN:\nstore i32 %vN, ptr %sN\n%lN = load i32, ptr %sN\n%vNEXT = add i32 %lN, 1\n",
    );
    let body = format!("{slots}%v0 = add i32 %n, 1\n{blocks}ret i32 0");
    assert_eq!(remaining(&body, "sroa,dce,merge-blocks"), 2);
}

#[test]
fn a_wide_switch_into_one_phi() {
    let (cases, arms) = (
        repeated("i32 N, label %bN\n"),
        repeated("bN:\nstore i32 N, ptr %s\nbr label %end\n"),
    );
    let body = format!(
        "%s = alloca i32\nswitch i32 %n, label %b0 [{cases}]\n{arms}end:\n%r = load i32, ptr %s\nret i32 %r"
    );
    // Only one arm can go: the others bring other values along the same edge.
    assert_eq!(
        remaining(&body, "sroa,merge-code,merge-blocks"),
        3 * size() + 4
    );
}

#[test]
fn a_wide_switch_of_empty_arms() {
    let (cases, arms) = (
        repeated("i32 N, label %bN\n"),
        repeated("bN:\nbr label %end\n"),
    );
    let body = format!("switch i32 %n, label %b0 [{cases}]\n{arms}end:\nret i32 0");
    assert_eq!(remaining(&body, "merge-blocks"), size() + 5);
}

#[test]
fn a_ladder_of_empty_blocks() {
    let rungs = repeated("tN:\nbr i1 %c, label %eN, label %tNEXT\neN:\nbr label %eNEXT\n");
    let body = format!(
        "br label %t0\n{rungs}t{0}:\nbr label %e{0}\ne{0}:\nret i32 0",
        size()
    );
    assert_eq!(remaining(&body, "merge-blocks"), 2);
}

#[test]
fn long_arms_that_are_alike() {
    let stores = repeated("store i32 N, ptr @g\n");
    let arm = |name, middle| format!("{name}:\n{stores}{middle}\n{stores}br label %end\n");
    let body = format!(
        "br i1 %c, label %a, label %b\n{}{}end:\nret i32 0",
        arm("a", "fence acquire"),
        arm("b", "fence release")
    );
    assert_eq!(remaining(&body, "merge-code"), 2 * size() + 10);
}
