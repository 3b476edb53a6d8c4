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

struct Language {
    extension: &'static str,
    compiler: &'static str,
    /// The flag that a level is appended to.
    optimize: &'static str,
    level: &'static str,
    program: fn(&Scratch, u64) -> String,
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

const C: Language = Language {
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

#[test]
fn a_pointer_to_a_global_whose_store_was_removed_is_not_given_back() {
    admit(&C, 9117..9118);
}

#[test]
fn a_new_stop_shows_no_global_whose_store_was_removed() {
    admit(&C, 100241..100242);
}

#[test]
fn no_stop_is_added_where_a_global_that_was_shrunk_or_split_is_stale() {
    admit(&C, 100181..100182);
    admit(&C, 140165..140166);
}

#[test]
fn a_new_stop_shows_no_array_whose_filling_was_removed() {
    admit(&C, 110245..110246);
}

const CPP: Language = Language {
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

#[test]
fn two_inlined_calls_on_one_line_are_not_held_against_each_other() {
    // This program has `f(f(x))`, and the code of the two calls is interleaved.
    admit(&CPP, 20001..20002);
}

#[test]
fn the_target_of_an_implicit_pointer_has_an_entry_even_without_a_location() {
    admit(&CPP, 9107..9108);
}

#[test]
fn a_wide_value_that_the_compiler_converts_from_one_bit_is_not_masked() {
    admit(&CPP, 60070..60071);
}

#[test]
fn a_line_after_a_loop_gets_no_stop_in_front_of_it() {
    admit(&CPP, 60135..60136);
}

#[test]
fn a_new_stop_shows_no_register_that_is_ahead_of_the_source() {
    admit(&CPP, 100002..100003);
}

#[test]
fn a_new_stop_shows_no_pointer_to_a_store_that_is_yet_to_be_made() {
    admit(&C, 100030..100031);
}

#[test]
fn a_new_stop_shows_no_spill_slot_that_is_not_proved() {
    admit(&C, 100083..100084);
}

#[test]
fn a_new_stop_shows_no_local_whose_store_went_with_its_branch() {
    admit(&CPP, 100102..100103);
}

#[test]
fn a_new_call_site_uncovers_no_entry_value_that_outlived_an_assignment() {
    admit(&CPP, 100066..100067);
}

#[test]
fn a_new_stop_shows_no_global_array_whose_store_at_some_index_was_removed() {
    admit(&CPP, 120158..120159);
}

const RUST: Language = Language {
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

#[test]
fn a_pointer_to_a_local_that_no_callee_sees_needs_its_stores() {
    admit(&RUST, 30016..30017);
}

#[test]
fn a_merged_call_is_not_held_against_one_that_another_caller_led_to() {
    admit(&RUST, 30133..30134);
}

#[test]
fn two_loops_with_one_header_in_the_code_are_not_taken_for_one() {
    admit(&RUST, 40184..40185);
}

#[test]
fn a_call_through_a_frame_without_a_line_is_not_held_against_another() {
    admit(&C, 40111..40112);
}

#[test]
fn a_pointer_that_the_compiler_describes_by_a_length_is_withdrawn() {
    admit(&RUST, 50174..50175);
}

#[test]
fn a_call_that_was_hoisted_out_of_a_first_iteration_is_counted() {
    admit(&RUST, 60199..60200);
}

#[test]
fn the_address_of_a_captured_variable_is_not_taken_for_its_value() {
    admit(&RUST, 80197..80198);
}

#[test]
fn a_merged_call_does_not_bring_memory_up_to_date() {
    admit(&RUST, 100063..100064);
}

#[test]
fn a_store_after_a_loop_is_not_held_against_its_last_iteration() {
    admit(&RUST, 100065..100066);
}

#[test]
fn code_that_was_hoisted_over_a_loop_does_not_show_the_values_of_skipping_it() {
    admit(&RUST, 120081..120082);
}

#[test]
fn code_that_was_sunk_below_a_loop_does_not_show_the_values_from_before_it() {
    admit(&RUST, 130027..130028);
}

#[test]
fn a_call_that_lost_its_line_does_not_shift_the_later_ones() {
    admit(&RUST, 100149..100150);
}

#[test]
fn a_line_in_two_pieces_does_not_make_up_for_a_skipped_visit() {
    admit(&RUST, 100155..100156);
    admit(&RUST, 100200..100201);
}

#[test]
fn a_line_that_was_hoisted_over_a_loop_does_not_shift_its_visits() {
    admit(&RUST, 150140..150141);
    admit(&RUST, 160148..160149);
}

#[test]
fn the_last_line_of_a_loop_gets_no_stop_in_front_of_its_calls() {
    admit(&C, 160120..160121);
}

#[test]
fn a_removed_pointer_is_not_given_back_where_the_caller_lost_its_store() {
    admit(&Language { level: "3", ..RUST }, 170048..170049);
}

#[test]
fn a_new_stop_without_a_line_takes_no_spill_slot_for_a_home() {
    admit(&Language { level: "s", ..RUST }, 171044..171045);
}

#[test]
fn a_call_that_has_lost_its_pointer_does_not_bring_memory_up_to_date() {
    admit(&Language { level: "3", ..RUST }, 180111..180112);
}

#[test]
fn a_load_is_not_taken_for_one_that_a_removed_store_was_forwarded_to() {
    admit(&Language { level: "3", ..C }, 180062..180063);
}

#[test]
fn the_end_of_an_arm_gets_no_stop_in_front_of_its_merged_calls() {
    admit(&Language { level: "3", ..C }, 180160..180161);
}

#[test]
fn a_loop_whose_test_stays_at_its_top_is_not_taken_for_a_rotated_one() {
    admit(&Language { level: "z", ..C }, 191039..191040);
    admit(&Language { level: "z", ..RUST }, 191071..191072);
}

#[test]
fn the_last_line_of_a_body_gets_no_stop_behind_the_step() {
    admit(&Language { level: "z", ..C }, 191002..191003);
}

#[test]
fn a_loop_with_two_entries_keeps_the_condition_of_neither() {
    admit(
        &Language {
            compiler: "clang-19 -g -w",
            ..C
        },
        192067..192068,
    );
}

#[test]
fn an_implicit_pointer_lasts_through_a_call_only_if_its_target_is_proved_there() {
    admit(
        &Language {
            compiler: "clang-16 -g -w",
            ..C
        },
        195031..195032,
    );
}

#[test]
fn a_new_stop_without_a_line_shows_no_reference_whose_store_was_removed() {
    admit(&Language { level: "3", ..CPP }, 190018..190019);
}

#[test]
fn a_loop_that_was_rotated_twice_is_not_taken_for_an_unrotated_one() {
    admit(&Language { level: "s", ..C }, 196184..196185);
}

#[test]
fn an_argument_whose_register_a_loop_reuses_is_not_taken_for_passed() {
    admit(&Language { level: "1", ..C }, 198088..198089);
}

fn seeds(usual_count: u64) -> Range<u64> {
    let first = setting("DBGKEEP_CC_FIRST_SEED", 1);
    first..first + setting("DBGKEEP_CC_PROGRAMS", usual_count)
}

fn admit(language: &Language, seeds: Range<u64>) {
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
