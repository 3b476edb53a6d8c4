//! What the fuzz targets share. Their bodies, seeds and mutations are those of the ordinary tests.

#[path = "../../tests/damaged/mutate.rs"]
mod mutate;
#[path = "../../tests/damaged/seeds.rs"]
pub mod seeds;
#[path = "../../tests/damaged/targets.rs"]
pub mod targets;

use std::fs;
use std::path::Path;
use std::sync::OnceLock;

use mutate::Dictionary;

static DICTIONARY: OnceLock<Dictionary> = OnceLock::new();

/// Puts the seeds into the target's corpus, which libFuzzer reads next.
pub fn start(target: &str, seeds: &[Vec<u8>]) {
    let corpus = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("corpus")
        .join(target);
    fs::create_dir_all(&corpus).expect("a writable folder");
    for (number, seed) in seeds.iter().enumerate() {
        fs::write(corpus.join(format!("seed-{number}")), seed).expect("a writable file");
    }
    DICTIONARY.get_or_init(|| Dictionary::of(seeds));
    // With more threads, the same input would not always take the same path.
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(1)
        .use_current_thread();
    pool.build_global().expect("the first pool");
}

/// Changes words and lines, and one time in six leaves it to libFuzzer to change bytes.
pub fn mutate_text(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = fastrand::Rng::with_seed(seed.into());
    let Some(dictionary) = DICTIONARY.get().filter(|_| random.u8(..6) > 0) else {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    };
    let damaged = dictionary.damage(&data[..size], &mut random);
    let size = damaged.len().min(max_size);
    data[..size].copy_from_slice(&damaged[..size]);
    size
}

/// Defines the fuzzer for `targets::$target`, whose input is text.
#[macro_export]
macro_rules! text_target {
    ($target:ident, $seeds:ident) => {
        libfuzzer_sys::fuzz_target!(
            init: $crate::start(stringify!($target), &$crate::seeds::$seeds()),
            |input: &[u8]| { $crate::targets::$target(input); }
        );
        libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
            $crate::mutate_text(data, size, max_size, seed)
        });
    };
}
