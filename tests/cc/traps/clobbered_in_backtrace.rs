// `fail` destroys the register of `len`, which is 4 in a backtrace.
#[cold]
#[inline(never)]
fn fail(index: usize, len: usize) -> ! {
    panic!("{index} is not below {len}")
}
#[inline(never)]
fn check(index: usize, table: &[u32]) -> u32 {
    let len = table[0] as usize;
    if index >= len {
        fail(index, len);
    }
    table[index]
}
fn main() {
    let table = std::hint::black_box(vec![4u32, 1, 2, 3]);
    println!("{}", check(std::hint::black_box(41), &table));
}
