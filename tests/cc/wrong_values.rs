//! The test that admits each technique: generated programs, built stock, through `cc` and at -O0.
//!
//! DBGKEEP_CC_PROGRAMS sets their number, DBGKEEP_CC_FIRST_SEED the first seed, and DBGKEEP_CC_LEVEL the optimisation
//! level, such as `3` or `s`. DBGKEEP_CC_KEEP names a folder that keeps the programs and their stock builds for the next run.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use dbgkeep_dwarf::DebugInfo;
use dbgkeep_testkit::Scratch;
use dbgkeep_trace::tracer::{ModuleId, Program, ThreadId};
use dbgkeep_trace::validate::{Options, Sample, Subject, Validation, Verdict, validate};

use crate::{DBGKEEP, generate};

const CSMITH: &str = "--no-argc --max-funcs 3 --max-expr-complexity 4 --max-array-dim 1 --seed";

#[derive(Debug, Default)]
struct Counts {
    programs: usize,
    samples: usize,
    stock_right: usize,
    gained: usize,
    corrected: usize,
    withdrawn: usize,
    newly_wrong: usize,
    newly_missing: usize,
    /// Wrong values that the stock build shows too, or where it was not judged.
    excused_in_stock: usize,
    stock_wrong: usize,
    our_wrong: usize,
    /// Of the wrong values, those in calling frames: the stock build's, then ours.
    wrong_in_calling_frames: [usize; 2],
    /// Where only the repaired build stops.
    right_at_new_stops: usize,
    wrong_at_new_stops: usize,
}

fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |text| text.parse().unwrap())
}

pub struct Language {
    pub extension: &'static str,
    pub compiler: &'static str,
    /// The flag that a level is appended to.
    pub optimize: &'static str,
    pub level: &'static str,
    pub program: fn(&Scratch, u64) -> String,
}

/// Returns the unoptimised build, the stock one and ours.
fn build(scratch: &Scratch, language: &Language, folder: &Path, seed: u64) -> [PathBuf; 3] {
    let source = folder.join(format!("p{seed}.{}", language.extension));
    let [reference, stock, ours] = ["O0", "stock", "cc"].map(|it| source.with_added_extension(it));
    let compile = |launcher: &[&str], level: &str, output: &Path| {
        let compiler: Vec<_> = language.compiler.split(' ').collect();
        let rest = [
            level,
            source.to_str().unwrap(),
            "-o",
            output.to_str().unwrap(),
        ];
        let words = [launcher, &compiler, &rest].concat();
        scratch.run(words[0], &words[1..]);
    };
    let level = std::env::var("DBGKEEP_CC_LEVEL").unwrap_or(language.level.to_owned());
    let [unoptimized, optimized] = ["0", &level].map(|it| format!("{}{it}", language.optimize));
    if !stock.exists() {
        std::fs::write(&source, (language.program)(scratch, seed)).unwrap();
        compile(&[], &unoptimized, &reference);
        compile(&[], &optimized, &stock);
    }
    compile(&[DBGKEEP, "cc", "--strict"], &optimized, &ours);
    [reference, stock, ours]
}

fn judge(binary: &Path, reference: &Path) -> Validation {
    let mut options = Options::default();
    options.launch.timeout = Duration::from_secs(5);
    validate(
        &Program::open(binary).unwrap(),
        &Program::open(reference).unwrap(),
        &options,
        |_| {},
    )
    .unwrap()
}

/// The stop, the frame, whether that is a calling one, and what is read.
type Key<'a> = (
    (ModuleId, u64, ThreadId, u32),
    Option<isize>,
    bool,
    Subject,
    &'a str,
);

/// Frames are counted from the stopped machine function, since the repair can take an instruction out of an inlined call.
fn keyed<'a>(run: &'a Validation, info: &DebugInfo) -> impl Iterator<Item = (Key<'a>, &'a Sample)> {
    let mut frames = BTreeMap::new();
    run.samples.iter().map(move |it| {
        let count = *(frames.entry(it.address)).or_insert_with(|| info.frames_at(it.address).len());
        let depth = (it.subject != Subject::Global).then_some(count as isize - it.frame as isize);
        let stop = (it.module, it.address, it.thread, it.hit);
        (
            (stop, depth, it.is_calling_frame, it.subject, &*it.variable),
            it,
        )
    })
}

fn shows_the_same_fault(stock: &Sample, ours: &Sample) -> bool {
    let at = |sample: &Sample, offset| {
        Vec::from_iter(sample.shown.iter().copied().filter(|it| it.0 == offset))
    };
    (ours.wrong.iter()).all(|&it| !at(ours, it).is_empty() && at(ours, it) == at(stock, it))
}

/// The addresses at which a debugger stops for some line.
fn statements(info: &DebugInfo) -> BTreeSet<u64> {
    let rows = info.rows_of(|_| true).into_iter();
    rows.filter(|it| it.is_statement)
        .map(|it| it.address)
        .collect()
}

fn describe(sample: &Sample, run: &Validation) -> String {
    let finding = (run.wrong.iter())
        .find(|it| it.address == sample.address && it.variable.contains(&*sample.variable));
    let detail = finding.map(|it| (&it.function, it.line, &it.shown, &it.expected));
    format!(
        "{} at {:#x}, hit {}: {detail:?}",
        sample.variable, sample.address, sample.hit
    )
}

fn compare(
    seed: u64,
    [stock, ours]: [&Validation; 2],
    [stock_info, our_info]: &[DebugInfo; 2],
    counts: &mut Counts,
) {
    let new_stops = &statements(our_info) - &statements(stock_info);
    let before: BTreeMap<_, _> = keyed(stock, stock_info).collect();
    for (key, sample) in keyed(ours, our_info) {
        if !sample.is_calling_frame && new_stops.contains(&sample.address) {
            counts.right_at_new_stops += usize::from(sample.verdict > Verdict::Missing);
            if sample.verdict == Verdict::Wrong {
                counts.wrong_at_new_stops += 1;
                println!(
                    "wrong at a new stop: seed {seed}, {}",
                    describe(sample, ours)
                );
            }
        }
        // There is no sample behind a missing pointer. Any other that the stock build lacks is at a new stop,
        // or is one where it differed from the reference too, and was excused.
        let pointer = key
            .4
            .strip_prefix('*')
            .and_then(|name| before.get(&(key.0, key.1, key.2, Subject::Variable, name)));
        let absent = pointer
            .map(|it| it.verdict)
            .filter(|&it| it == Verdict::Missing);
        let Some(was) = before.get(&key).map(|it| it.verdict).or(absent) else {
            if sample.verdict == Verdict::Wrong {
                counts.excused_in_stock += 1;
                println!(
                    "wrong, and not judged in the stock build: seed {seed}, {} at {:#x}, hit {}",
                    sample.variable, sample.address, sample.hit
                );
            }
            continue;
        };
        counts.samples += 1;
        counts.stock_right += usize::from(was > Verdict::Missing);
        match (was, sample.verdict) {
            (was, now) if was == now => {}
            (Verdict::Wrong, Verdict::Missing) => counts.withdrawn += 1,
            (Verdict::Wrong, _) => counts.corrected += 1,
            // Mended lines change which stops can be paired, and with that the verdict on one and the same value.
            (_, Verdict::Wrong)
                if before
                    .get(&key)
                    .is_some_and(|it| shows_the_same_fault(it, sample)) =>
            {
                counts.excused_in_stock += 1;
            }
            (_, Verdict::Wrong) => {
                counts.newly_wrong += 1;
                println!(
                    "newly wrong: seed {seed}, was {was:?}, {}",
                    describe(sample, ours)
                );
            }
            (was, now) if was < now => counts.gained += 1,
            _ => {
                counts.newly_missing += 1;
                println!(
                    "newly missing: seed {seed}, {} at {:#x}, hit {}",
                    sample.variable, sample.address, sample.hit
                );
            }
        }
    }
    let wrong = |run: &Validation, is_counted: fn(&Sample) -> bool| {
        let all = run.samples.iter().filter(|it| it.verdict == Verdict::Wrong);
        all.filter(|it| is_counted(it)).count()
    };
    for (count, run) in counts.wrong_in_calling_frames.iter_mut().zip([stock, ours]) {
        *count += wrong(run, |it| it.is_calling_frame);
    }
    counts.stock_wrong += wrong(stock, |_| true);
    counts.our_wrong += wrong(ours, |_| true);
}

pub const C: Language = Language {
    extension: "c",
    compiler: "clang-22 -g -w -I/usr/include/csmith",
    optimize: "-O",
    level: "2",
    program: |scratch, seed| {
        let options = format!("{CSMITH} {seed}");
        match seed % 4 {
            1 => scratch.run("csmith", &options.split(' ').collect::<Vec<_>>()),
            _ => generate::c::program(seed),
        }
    },
};

#[test]
fn generated_c_gains_values_and_no_wrong_ones() {
    admit(&C, seeds(4));
}

pub const CPP: Language = Language {
    extension: "cpp",
    compiler: "clang++-22 -g -w -Wno-c++11-narrowing",
    optimize: "-O",
    level: "2",
    program: |_, seed| generate::c::cpp_program(seed),
};

#[test]
fn generated_cpp_does_so_too() {
    admit(&CPP, seeds(2));
}

pub const RUST: Language = Language {
    extension: "rs",
    compiler: "rustc -g --edition=2021 -Ccodegen-units=1 -Coverflow-checks=off -Cdebug-assertions=off",
    optimize: "-Copt-level=",
    level: "2",
    program: |_, seed| generate::rust::program(seed),
};

#[test]
fn generated_rust_does_so_too() {
    admit(&RUST, seeds(2));
}

fn seeds(usual_count: u64) -> Range<u64> {
    let first = setting("DBGKEEP_CC_FIRST_SEED", 1);
    first..first + setting("DBGKEEP_CC_PROGRAMS", usual_count)
}

pub fn admit(language: &Language, seeds: Range<u64>) {
    let scratch = Scratch::new();
    let folder = std::env::var_os("DBGKEEP_CC_KEEP").map_or(scratch.path(""), PathBuf::from);
    let mut counts = Counts::default();
    for seed in seeds {
        let [reference, stock, ours] = build(&scratch, language, &folder, seed);
        // Some of csmith's programs never end.
        let run = scratch.try_run("timeout", &["1", reference.to_str().unwrap()], b"");
        if run.code != Some(0) {
            continue;
        }
        counts.programs += 1;
        compare(
            seed,
            [&judge(&stock, &reference), &judge(&ours, &reference)],
            &[&stock, &ours].map(|it| DebugInfo::open(it).unwrap()),
            &mut counts,
        );
        println!("{} up to seed {seed}: {counts:?}", language.extension);
    }
    assert!(counts.gained > 0 && counts.newly_wrong == 0, "{counts:?}");
    assert_eq!(counts.wrong_at_new_stops, 0, "{counts:?}");
    let judged_in_both = counts.our_wrong - counts.excused_in_stock;
    assert!(judged_in_both <= counts.stock_wrong, "{counts:?}");
}
