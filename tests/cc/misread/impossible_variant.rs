// `outcome` is Ok(9). It has no tag, and gdb would show the last variant.
use std::hint::black_box;
#[inline(never)]
fn note(v: u64) {
    black_box(v);
}
use std::convert::Infallible;
#[inline(never)]
fn parse(raw: u32) -> Result<u32, Infallible> { Ok(raw + 1) }
fn main() {
    let outcome = parse(black_box(8));
    note(1); // STOP
    black_box(&outcome);
}
