//! Times reading, the live-debug-values pass and writing, each on one thread.
//!
//! `bench/live-debug-values.sh` runs it: `phases IN.mir OUT.mir` prints the three times in seconds.

use std::error::Error;
use std::time::Instant;
use std::{env, fs};

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = env::args().skip(1).collect();
    let [input, output] = &arguments[..] else {
        return Err("usage: phases IN.mir OUT.mir".into());
    };
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
    let text = fs::read(input)?;
    let (file, read_seconds) = timed(|| pool.install(|| dbgkeep_mir::read(&text)));
    let mut file = file?;
    let (outcome, pass_seconds) =
        timed(|| pool.install(|| dbgkeep_mir::live_debug_values::run(&mut file)));
    outcome?;
    let (text, write_seconds) = timed(|| pool.install(|| dbgkeep_mir::write(&file)));
    fs::write(output, text)?;
    println!("{read_seconds:.3} {pass_seconds:.3} {write_seconds:.3}");
    Ok(())
}

fn timed<T>(work: impl FnOnce() -> T) -> (T, f64) {
    let start = Instant::now();
    (work(), start.elapsed().as_secs_f64())
}
