// The two inlined calls of `give_up` are merged, and with them the calls of `need`.
// The program ends in the one on line 16.
// The other is on line 14.
use std::hint::black_box;
#[inline(never)]
fn give_up() -> ! {
    std::process::exit(0)
}
fn need(part: Option<u32>) -> u32 {
    match part { Some(v) => v, None => give_up() }
}
#[inline(never)]
fn assemble(left: Option<u32>, right: Option<u32>) -> u32 {
    let a = need(left);
    black_box(a);
    let b = need(right);
    a + b
}
fn main() { black_box(assemble(black_box(Some(1)), black_box(None))); }
