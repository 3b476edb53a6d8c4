// `old` stays 11, though rustc gives it one slot with `cur`.
#[inline(never)] fn note(v: u64) { std::hint::black_box(v); }
#[inline(never)] fn work(a: u64) -> u64 {
    let old = a + 1;
    note(old);
    let mut cur = old;
    cur = cur * 3 + std::hint::black_box(4);
    note(cur);
    note(1); // STOP
    cur
}
fn main() { work(std::hint::black_box(10)); }
