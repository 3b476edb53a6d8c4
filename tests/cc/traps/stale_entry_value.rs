// rustc describes `b` by its entry value near the end of `work`, though it was assigned.
use std::hint::black_box;

#[inline(never)]
fn note(value: i64) {
    black_box(value);
}

#[inline(never)]
fn work(mut b: i64, p: &u32) -> u32 {
    note(b);
    if black_box(true) {
        b = *p as i64;
        note(1);
    } else {
        note(b);
        note(2);
    }
    let result = black_box(7);
    note(3);
    note(4); // HERE
    result
}

fn main() {
    note(work(black_box(-21), black_box(&92)) as i64);
    note(work(-22, black_box(&92)) as i64);
}
