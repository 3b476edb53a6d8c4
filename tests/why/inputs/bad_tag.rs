// The byte of `mode` is no variant's when the program aborts.
#[allow(dead_code)]
enum Mode {
    Read(u8),
    Write(u8),
}

fn main() {
    let mut mode = Mode::Read(1);
    unsafe { (&raw mut mode).cast::<[u8; 2]>().write([7, 7]) };
    std::process::abort();
}
