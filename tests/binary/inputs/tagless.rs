// `o` is Some(49) throughout `take`. Once it has been unwrapped, only its payload has a location.
#[inline(never)]
fn note(n: u64) {
    std::hint::black_box(n);
}
#[inline(never)]
fn take(o: Option<u64>) -> u64 {
    let m = o.unwrap();
    note(1);
    note(m);
    m + 1
}
fn main() {
    println!("{}", take(std::hint::black_box(Some(49))));
}
