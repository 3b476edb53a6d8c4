// `r` is Err(16). After the match the code keeps only its payload.
#[inline(never)]
fn note(n: u64) {
    std::hint::black_box(n);
}
#[inline(never)]
fn search(k: u64) -> Result<u64, u64> {
    if k > 20 { Ok(k * 7) } else { Err(k + 9) }
}
#[inline(never)]
fn position(k: u64) -> u64 {
    let r = search(k);
    let n = match r { Ok(n) | Err(n) => n };
    note(n);
    note(0); // STOP
    n
}
fn main() {
    println!("{}", position(std::hint::black_box(7)));
}
