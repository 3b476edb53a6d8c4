// The loop keeps `iter`'s position in a register, and leaves 0 in its stack slot. In the first iteration it is 1.
#[inline(never)]
fn work(n: u8) -> String {
    format!("{n}")
}

fn main() {
    for level in [6, 1, 4, 9, 2] {
        let text = work(level);
        for _ in 0..std::hint::black_box(2) {
            println!("{text}");
        }
        println!("{text}{}", work(level + 1)); // STOP
        println!("{text}{}", work(level + 2));
    }
}
