// The loop counts an index, and LLVM describes the pointer in `iter` by that.
#[inline(never)]
#[no_mangle]
pub fn spread(bytes: &[u8], table: &mut [u16; 256], mut at: usize) {
    for &byte in bytes {
        at = (at * 5 + byte as usize) & 255;
        table[at] += byte as u16; // STOP
        if at == 3 {
            std::hint::black_box(at);
        }
    }
}

fn main() {
    spread(std::hint::black_box(b"river stone"), &mut [0; 256], 7);
}
