#[inline(never)]
fn note(value: u64) {
    std::hint::black_box(value);
}

#[inline(never)]
fn peek(seed: u64) {
    let next = seed + 1;
    let copy = next;
    let borrowed = &copy;
    note(*borrowed);
    note(next);
}

fn main() {
    peek(std::hint::black_box(3));
}
