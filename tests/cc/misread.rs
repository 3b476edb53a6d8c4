//! Locations that gdb or lldb would misread. Each program of `misread/` says what is right.
//!
//! `DBGKEEP_RECENT_GDB` names a second gdb, which must then show the same.

use dbgkeep_testkit::{Scratch, repository_path};

use crate::DBGKEEP;

const MISSING: &str = "<optimized out>";

/// A program, built through `cc` and stopped at its `// STOP` line, or else where it aborts.
struct Stopped {
    scratch: Scratch,
    place: String,
    function: Option<&'static str>,
}

impl Stopped {
    fn new(file: &str) -> Self {
        let (scratch, path) = (
            Scratch::new(),
            repository_path("tests/cc/misread").join(file),
        );
        let compiler = match path.extension().unwrap().to_str().unwrap() {
            "rs" => "rustc -O -Ccodegen-units=1 --edition=2021 -Cpanic=abort",
            "cc" => "clang++-22 -O2",
            // gdb finds tail calls only in DWARF 4.
            _ => "clang-22 -O2 -gdwarf-4",
        };
        let words = ["cc", "--strict"].into_iter().chain(compiler.split(' '));
        let words = words.chain(["-g", path.to_str().unwrap(), "-o", "program"]);
        scratch.run(DBGKEEP, &words.collect::<Vec<_>>());
        let text = std::fs::read_to_string(&path).unwrap();
        let line = text.lines().position(|it| it.ends_with("// STOP"));
        Self {
            scratch,
            place: line.map_or("abort".into(), |index| format!("{file}:{}", index + 1)),
            function: None,
        }
    }

    fn in_frame_of(self, function: &'static str) -> Self {
        let function = Some(function);
        Self { function, ..self }
    }

    /// All that each gdb prints for `command`.
    fn gdb(&self, command: &str) -> Vec<String> {
        let (stop, frame) = (format!("break {}", self.place), self.function.map(|it| {
            format!("python f = gdb.newest_frame(); exec(\"while '{it}' not in (f.name() or ''): f = f.older()\"); f.select()")
        }));
        let commands = ["set breakpoint pending on", &stop, "run"].into_iter();
        let commands = commands
            .chain(frame.as_deref())
            .chain(["echo ==\\n", command]);
        let mut arguments = vec!["-q", "-nx", "-batch", "program"];
        arguments.extend(commands.flat_map(|it| ["-ex", it]));
        let run = |gdb: String| {
            let finished = self.scratch.try_run(gdb, &arguments, b"");
            assert_eq!(finished.code, Some(0), "{finished:?}");
            let said = finished.stdout.split_once("==\n").unwrap().1;
            said.trim().to_owned()
        };
        let recent = std::env::var("DBGKEEP_RECENT_GDB").ok();
        ["gdb".to_owned()]
            .into_iter()
            .chain(recent)
            .map(run)
            .collect()
    }

    #[track_caller]
    fn assert_gdb_shows(&self, expression: &str, accepted: &[&str]) {
        for shown in self.gdb(&format!("output {expression}")) {
            let is_right = accepted
                .iter()
                .any(|it| shown == *it || it.starts_with("::") && shown.ends_with(it));
            assert!(is_right, "{expression} is {shown}");
        }
    }

    /// What lldb prints for a variable of the innermost frame; `None` if it has no value.
    fn lldb(&self, variable: &str) -> Option<String> {
        let (stop, print) = (
            format!("b {}", self.place),
            format!("frame variable {variable}"),
        );
        let said = self.scratch.lldb("program", &[&stop, "run", &print]);
        assert!(said.contains("stop reason = breakpoint"), "{said}");
        let (_, value) = said.rsplit_once(&format!(") {variable} = "))?;
        (!value.starts_with('<')).then(|| value.trim().to_owned())
    }
}

#[test]
fn the_frame_of_a_tail_call_reads_no_register() {
    let stopped = Stopped::new("tail_call.c").in_frame_of("forward");
    stopped.assert_gdb_shows("count", &[MISSING]);
}

#[test]
fn an_enum_is_not_shown_without_its_tag() {
    let stopped = Stopped::new("payload_without_tag.rs");
    stopped.assert_gdb_shows("r", &["::Err(16)", MISSING]);
    let shown = stopped.lldb("r").unwrap_or_default();
    assert!(!shown.contains("$discr$ = 0"), "{shown}");
}

#[test]
fn gdb_13_reads_enums_that_are_not_in_memory() {
    let stopped = Stopped::new("option_in_pieces.rs");
    stopped.assert_gdb_shows("text", &["::Some(\"67\")", MISSING]);
    let stopped = Stopped::new("option_in_registers.rs");
    stopped.assert_gdb_shows("found", &["::Some(700)"]);
    stopped.assert_gdb_shows("all", &["::Some(5), core::option::Option<u64>::None]"]);
}

#[test]
fn an_enum_without_a_tag_shows_the_variant_that_can_exist() {
    Stopped::new("impossible_variant.rs").assert_gdb_shows("outcome", &["::Ok(9)"]);
}

#[test]
fn lldb_shows_no_zeros_for_a_field_that_is_lost() {
    let stopped = Stopped::new("lost_field.c");
    stopped.assert_gdb_shows("r.length", &["3", MISSING]);
    let shown = stopped.lldb("r");
    assert!(
        shown
            .as_ref()
            .is_none_or(|it| it == "(start = 2, length = 3)"),
        "{shown:?}"
    );
}

#[test]
fn a_constant_is_as_wide_as_its_variable() {
    let stopped = Stopped::new("narrow_constant.c");
    stopped.assert_gdb_shows("zeros", &["{a = 0, b = 0, c = 0}"]);
    assert_eq!(stopped.lldb("zeros").unwrap(), "(a = 0, b = 0, c = 0)");
}

#[test]
fn arithmetic_after_a_conversion_works_in_both_debuggers() {
    let stopped = Stopped::new("mixed_types.c");
    stopped.assert_gdb_shows("back", &["5"]);
    assert_eq!(stopped.lldb("back").unwrap(), "5");
}

#[test]
fn a_returned_object_is_read_through_its_spilled_address() {
    let stopped = Stopped::new("returned_object.cc").in_frame_of("build");
    stopped.assert_gdb_shows("out._M_string_length", &["2"]);
}

#[test]
fn an_inlined_parameter_has_no_entry_value_of_the_outer_function() {
    for backtrace in Stopped::new("inlined_entry.c").gdb("backtrace") {
        assert!(
            backtrace.contains("visit (node=") && !backtrace.contains("node@entry"),
            "{backtrace}"
        );
    }
}

#[test]
fn nor_has_one_whose_code_starts_that_function() {
    for frame in Stopped::new("inlined_first.c").gdb("frame") {
        assert!(
            frame.contains("fill (to=0x7f") && frame.contains("with=7)"),
            "{frame}"
        );
        assert!(!frame.contains("@entry"), "{frame}");
    }
}

#[test]
fn an_entry_value_that_inlined_code_passes_on_is_not_read_in_the_wrong_frame() {
    let stopped = Stopped::new("passed_on.c");
    stopped.assert_gdb_shows("key", &["41", MISSING]);
    for table in stopped.gdb("output table") {
        assert!(table.ends_with("<entries>") || table == MISSING, "{table}");
    }
    // In the file, the address is below a megabyte.
    let table = stopped.lldb("table");
    assert!(
        !table
            .as_ref()
            .is_some_and(|it| it.starts_with("0x00000000000")),
        "{table:?}"
    );
}

#[test]
fn the_address_that_a_tail_call_passes_is_not_shifted_by_lldb() {
    let text = Stopped::new("tail_address.c").lldb("text");
    assert!(
        text.as_ref().is_none_or(|it| it.ends_with("\"right\"")),
        "{text:?}"
    );
}

#[test]
fn rust_variables_that_share_a_slot_keep_their_own_values() {
    Stopped::new("merged_copy.rs").assert_gdb_shows("old", &["11", MISSING]);
    let stopped = Stopped::new("merged_in_branch.rs");
    stopped.assert_gdb_shows("base", &["15", MISSING]);
    stopped.assert_gdb_shows("height", &["19"]);
}

#[test]
fn a_global_shows_the_value_of_a_store_that_was_removed() {
    let stopped = Stopped::new("stale_global.c");
    stopped.assert_gdb_shows("sent", &["100"]);
    stopped.assert_gdb_shows("totals", &["{limit = 5, count = 7}"]);
    assert_eq!(stopped.lldb("totals").unwrap(), "(limit = 5, count = 7)");
    let place = "stale_global.c:11".into();
    Stopped { place, ..stopped }.assert_gdb_shows("sent", &["100", MISSING]);
}

#[test]
fn a_stack_slot_that_a_loop_keeps_in_a_register_is_not_shown() {
    assert_iterator_has_advanced(&Stopped::new("array_iterator.rs"));
}

#[test]
fn a_counter_of_an_unrolled_loop_does_not_stay_at_its_first_value() {
    assert_iterator_has_advanced(&Stopped::new("unrolled_iterator.rs").in_frame_of("main"));
}

#[track_caller]
fn assert_iterator_has_advanced(stopped: &Stopped) {
    for shown in stopped.gdb("output iter") {
        let is_right = shown.contains("start: 1,") || shown.contains("start: <optimized out>");
        assert!(is_right || shown == MISSING, "{shown}");
    }
}

#[test]
fn an_argument_passed_by_address_is_not_read_from_the_slot_of_that_address() {
    let stopped = Stopped::new("argument_by_address.rs").in_frame_of("measure");
    stopped.assert_gdb_shows("span.start", &["693"]);
}

#[test]
fn a_pointer_is_not_described_by_the_index_that_replaced_it() {
    let stopped = Stopped::new("pointer_as_index.rs");
    stopped.assert_gdb_shows("*iter.ptr.pointer", &["105"]);
}
