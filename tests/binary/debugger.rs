//! The library stops where gdb stops, and reads what gdb prints.

use std::path::Path;

use dbgkeep_dwarf::{AccessPath, Availability, DebugInfo, MachineFrame};
use dbgkeep_trace::tracer::{Launch, Program, observe_line};

use crate::{marked_line, run, scratch_with};

const PATHS: [(&str, &str); 3] = [
    (
        "KINDS",
        "n ratio *out tiny color flags.low flags.high flags.tag grid[1][0] at.y odd",
    ),
    ("INLINED", "by product at.x at.y"),
    ("ENTRY", "gone kept"),
];

pub fn print(machine: &MachineFrame, path: &str) -> String {
    let path: AccessPath = path.parse().unwrap();
    let variable = machine.frames()[0].variable(&path.variable).unwrap();
    let selection = path.select(variable.ty().unwrap()).unwrap();
    let (reading, layout) = (
        machine.read_selection(variable, &selection),
        selection.layout(),
    );
    let value = reading
        .contents()
        .and_then(|all| layout.parts[0].value(all));
    value.map_or("<optimized out>".into(), |bits| {
        layout.parts[0].format(bits)
    })
}

#[test]
fn values_are_those_of_gdb() {
    let scratch = scratch_with(&["kinds.c"]);
    for compiler in [
        "clang-22 -O0",
        "clang-22 -O2",
        "clang-16 -O2 -gdwarf-4",
        "gcc -O0 -gdwarf-4 -fdebug-types-section",
        "gcc -O2 -gsplit-dwarf",
    ] {
        run(&scratch, &format!("{compiler} -g kinds.c -o kinds"));
        let program = Program::open(&scratch.path("kinds")).unwrap();
        let (mut ours, mut commands) = (Vec::new(), vec!["starti".to_owned()]);
        for (marker, paths) in PATHS {
            let line = marked_line(&scratch, "kinds.c", marker);
            let look = |machine: &MachineFrame| {
                ours.extend(paths.split(' ').map(|path| print(machine, path)));
            };
            observe_line(
                &program,
                &Launch::default(),
                (Path::new("kinds.c"), line),
                1,
                look,
            )
            .unwrap();
            commands.extend([
                "delete".into(),
                format!("break kinds.c:{line}"),
                "continue".into(),
            ]);
            for path in paths.split(' ') {
                commands.extend([
                    "echo =>".into(),
                    format!("output {path}"),
                    "echo \\n".into(),
                ]);
            }
        }
        let output = scratch.gdb(
            "kinds",
            &commands.iter().map(|at| &**at).collect::<Vec<_>>(),
        );
        // An error goes to the other stream, and leaves the line empty.
        let theirs: Vec<_> = (output.lines().filter_map(|line| line.strip_prefix("=>")))
            .map(|value| {
                if value.is_empty() {
                    "<optimized out>"
                } else {
                    value
                }
            })
            .collect();
        assert_eq!(ours, theirs, "{compiler}\n{output}");
        assert!(
            theirs.contains(&"41"),
            "{compiler}: no entry value\n{output}"
        );
    }
}

#[test]
fn frames_and_availability_in_relocatable_objects() {
    let scratch = scratch_with(&["kinds.c"]);
    for target in ["x86_64-linux-gnu", "aarch64-linux-gnu"] {
        let flags = "-g -O2 -c -ffunction-sections";
        run(
            &scratch,
            &format!("clang-22 --target={target} {flags} kinds.c"),
        );
        let info = DebugInfo::open(&scratch.path("kinds.o")).unwrap();
        let stop = |marker| {
            info.breakpoints(
                Path::new("kinds.c"),
                marked_line(&scratch, "kinds.c", marker),
            )[0]
        };
        let address = stop("INLINED");
        assert_eq!(info.section_offset(address).unwrap().0, ".text.mix");
        let frames = info.frames_at(address);
        let stack = frames
            .iter()
            .map(|at| (at.function.name(), at.position.line));
        assert_eq!(
            stack.collect::<Vec<_>>(),
            [("scale".into(), 10), ("mix".into(), 28)]
        );
        let grid = frames[1].variable("grid").unwrap();
        assert_eq!(grid.ty().unwrap().name(), "int[2][2]");
        assert_eq!(grid.availability(address), Availability::Readable);
        let product = frames[0].variable("product").unwrap();
        let location = product.location_at(address).unwrap().to_string();
        assert!(location.starts_with("register "), "{location}");
        for (path, message) in [("grid[2]", "past the end"), ("grid.x", "no field")] {
            let selected = path
                .parse::<AccessPath>()
                .unwrap()
                .select(grid.ty().unwrap());
            assert!(selected.err().unwrap().to_string().contains(message));
        }
    }
}

#[test]
fn an_entry_value_needs_a_call_site() {
    let scratch = scratch_with(&["kinds.c"]);
    for (argument, expected) in [
        ("41", Availability::Readable),
        ("seen", Availability::UnsuppliedEntryValue),
    ] {
        let source = scratch
            .read("kinds.c")
            .replace("(41,", &format!("({argument},"));
        scratch.write("variant.c", source);
        run(&scratch, "clang-22 -g -O2 -c variant.c");
        let info = DebugInfo::open(&scratch.path("variant.o")).unwrap();
        let address = info.breakpoints(
            Path::new("variant.c"),
            marked_line(&scratch, "kinds.c", "ENTRY"),
        )[0];
        let gone = info.frames_at(address)[0].variable("gone").unwrap();
        assert_eq!(gone.availability(address), expected);

        let coverage = dbgkeep_dwarf::coverage::measure(&info).unwrap();
        let mut variables = coverage.functions.iter().flat_map(|at| &at.variables);
        let bytes = variables.find(|at| at.name == "gone").unwrap().bytes;
        let is_all_readable = bytes.readable_bytes == bytes.covered_bytes;
        assert_eq!(is_all_readable, expected == Availability::Readable);
    }
}
