// The inner loop walks a pointer, from which the start of its slice does not follow. `pos` is 0.
use std::hint::black_box;
#[inline(never)]
fn flush(n: usize) { black_box(n); }
#[inline(never)]
fn feed(ring: &mut ([u8; 64], usize), input: &[u8], chunk: usize) -> usize {
    let mut pos = 0;
    while pos < input.len() {
        let n = chunk.min(input.len() - pos);
        for &byte in &input[pos..pos + n] {
            let at = ring.1 & 63;
            ring.0[at] = byte; // HERE
            ring.1 += 1;
            if ring.1 >= 3 { flush(at); }
        }
        pos += n;
        flush(n);
    }
    pos
}
fn main() {
    let input: Vec<u8> = (0..20).collect();
    println!("{}", feed(black_box(&mut ([0; 64], 0)), black_box(&input), black_box(7)));
}
