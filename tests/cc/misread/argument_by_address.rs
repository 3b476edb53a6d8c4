// `span` is passed by its address, and that goes on the stack. LLVM describes `span` by the slot with the address.
#[derive(Clone, Copy)]
pub struct Span {
    start: usize,
    end: usize,
    depth: usize,
}

#[inline(never)]
fn note(n: usize) {
    assert!(std::hint::black_box(n) != 21);
}

#[inline(always)]
fn width(span: Span, sum: usize) -> usize {
    note(sum);
    note(span.depth);
    span.end - span.start
}

#[inline(never)]
#[no_mangle]
pub fn measure(a: usize, b: usize, c: usize, d: usize, e: usize, f: usize, span: Span) -> usize {
    width(span, a + b + c + d + e + f) + a * b + c * d + e * f
}

fn main() {
    let span = Span { start: 693, end: 699, depth: 2 };
    let measure: fn(_, _, _, _, _, _, _) -> _ = std::hint::black_box(measure);
    measure(1, 2, 3, 4, 5, 6, span);
}
