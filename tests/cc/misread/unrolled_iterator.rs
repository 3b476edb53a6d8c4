// The loop is unrolled, and `iter`'s position is described as 0 throughout. In the first iteration it is 1.
#[inline(never)]
fn work(n: u8) -> String {
    assert!(n != 7);
    format!("{n}")
}

fn main() {
    for level in [6, 1] {
        let text = work(level);
        for _ in 0..std::hint::black_box(2) {
            println!("{text}");
        }
        println!("{text}{}", work(level + 1));
        println!("{text}{}", work(level + 2));
    }
}
