//! Built with `rustc -g -O`, this program hides `net` from a debugger at the line that logs.

use std::hint::black_box;

#[inline(never)]
fn log(event: &str) {
    black_box(event);
}

#[inline(never)]
fn invoice(goods: u32, freight: u32, duty: u32) -> u32 {
    let net = goods + 15 + freight;
    log("adding duty");
    net + duty + 4
}

fn main() {
    let total = invoice(black_box(100), black_box(20), black_box(10));
    println!("{total}");
}
