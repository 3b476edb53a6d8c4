//! What must hold for any bytes at all. The fuzzers in `fuzz/` call these functions too.
//!
//! Each returns whether the input could be read.

use dbgkeep_dwarf::{DebugInfo, Layout, Machine, MachineFrame, Selection, Variable, coverage};
use dbgkeep_ir::debug::expression::{Expression, Fragment, Op, Usage};
use dbgkeep_ir::{Module, text};
use dbgkeep_lint::{Options, Safety};
use dbgkeep_mir::MirFile;
use dbgkeep_passes::Pass;

/// What is read is written in a form that reads again, and is then stable. Every rule can check it.
pub fn ir(input: &[u8]) -> bool {
    let module = match text::read(input) {
        Ok(module) => module,
        Err(error) => {
            assert!(error.offset_bytes() <= input.len());
            return false;
        }
    };
    dbgkeep_lint::check(&module, &every_rule());
    let written = text::write(&module);
    assert_same(&written, &text::write(&read_back(&written)));
    true
}

/// A repaired module reads again, and a second repair changes nothing.
pub fn fix(input: &[u8]) -> bool {
    let Ok(original) = text::read(input) else {
        return false;
    };
    for allowed in [Safety::Safe, Safety::Unsafe] {
        let mut module = original.clone();
        let first = dbgkeep_lint::fix(&mut module, &Options::default(), allowed);
        if !first.repaired.is_empty() {
            let mut module = read_back(&text::write(&module));
            let again = dbgkeep_lint::fix(&mut module, &Options::default(), allowed).repaired;
            assert!(again.is_empty(), "a second fix repaired {again:#?}");
        }
    }
    true
}

/// Each pass turns a sound module into a sound one, and `diff` can compare the two.
pub fn passes(input: &[u8]) -> bool {
    let Ok(before) = text::read(input) else {
        return false;
    };
    let unchanged = text::write(&before);
    let mut last = None;
    for &pass in Pass::ALL {
        let mut module = before.clone();
        if dbgkeep_passes::run(&mut module, &[pass]).is_err() {
            return false;
        }
        let written = text::write(&module);
        if written != unchanged {
            let after = last.insert(read_back(&written));
            if let Err(broken) = dbgkeep_passes::check_structure(after) {
                panic!("after {pass}: {broken}\n{}", lossy(&written));
            }
        }
    }
    dbgkeep_diff::diff(&before, last.as_ref().unwrap_or(&before));
    true
}

/// MIR reads again after it is written, before and after each pass. Every rule can check it.
pub fn mir(input: &[u8]) -> bool {
    let Ok(mut file) = dbgkeep_mir::read(input) else {
        return false;
    };
    let reads_again = |file: &MirFile| {
        let written = dbgkeep_mir::write(file);
        if let Err(error) = dbgkeep_mir::read(&written) {
            panic!(
                "what was written does not read: {error}\n{}",
                lossy(&written)
            );
        }
    };
    dbgkeep_lint::check_mir(&file, input, &every_rule());
    reads_again(&file);
    if dbgkeep_mir::frame::run(&mut file).is_ok()
        | dbgkeep_mir::live_debug_values::run(&mut file).is_ok()
    {
        reads_again(&file);
    }
    true
}

/// An expression prints as itself, survives every rewrite, and keeps its result when it is folded.
pub fn expression(input: &[u8]) -> bool {
    let Ok((expression, _)) = Expression::parse(input) else {
        return false;
    };
    assert_eq!(expression.to_string().parse(), Ok(expression.clone()));
    let folded = expression.fold_constants();
    assert_eq!(folded.is_valid(), expression.is_valid());
    for usage in [Usage::Declare, Usage::Value] {
        let operands = [0x1234_5678_9abc_def0, 3, u64::MAX];
        if let Ok(result) = expression.evaluate(usage, &operands) {
            assert_eq!(folded.evaluate(usage, &operands), Ok(result), "{folded}");
        }
    }
    let rewritten = [
        expression.split(Fragment::new(8, 16)).ok(),
        expression.split_leading_offset().map(|(_, rest)| rest),
        expression.salvage_value(0, &[Op::Arg(1), Op::Mul]),
        expression.combine(&expression),
        expression.to_entry_value(),
        expression.to_non_variadic(),
        expression.without_leading_deref(),
        Some(expression.append_to_value(&Op::sign_extend(8, 32))),
        Some(expression.with_tag_offset(0, 1)),
        Some(expression.merge_operands(1, 0)),
    ];
    for result in rewritten.into_iter().flatten() {
        assert_eq!(result.to_string().parse(), Ok(result));
    }
    true
}

/// All that `coverage` and `validate` read from a binary can be asked for.
pub fn elf(input: &[u8]) -> bool {
    let Ok(info) = DebugInfo::from_bytes(input.to_vec()) else {
        return false;
    };
    let Ok(measured) = coverage::measure(&info) else {
        return false;
    };
    coverage::function_lines(&info, &measured.functions).ok();
    info.symbols();
    for row in info.rows_of(|_| true).iter().step_by(3).take(40) {
        let machine = Noise(row.address);
        let frame = MachineFrame::innermost(&info, &machine);
        frame.caller();
        for variable in frame.frames().iter().flat_map(|at| at.variables()) {
            print(&frame, variable);
        }
    }
    true
}

/// Each value of a variable, then its type.
pub fn print<'a>(frame: &MachineFrame<'a>, variable: Variable<'a>) -> Option<Vec<String>> {
    let ty = variable.ty()?;
    let reading = frame.read_selection(variable, &Selection::whole(ty));
    let (contents, layout) = (reading.contents()?, Layout::of(ty));
    let present = (layout.parts.iter()).filter(|part| layout.is_present(part, contents));
    let values = present.filter_map(|part| Some(part.format(part.value(contents)?)));
    Some(values.chain([ty.name()]).collect())
}

/// A program stopped at an address, with something in every register and at every address.
pub struct Noise(pub u64);

impl Machine for Noise {
    fn address(&self) -> u64 {
        self.0
    }

    fn load_bias(&self) -> u64 {
        0
    }

    fn register(&self, number: u16) -> Option<u128> {
        Some(u128::MAX.unbounded_shr(u32::from(number) * 8))
    }

    fn read_memory(&self, address: u64, into: &mut [u8]) -> bool {
        into.fill(address as u8);
        true
    }
}

fn every_rule() -> Options {
    let mut options = Options::default();
    for rule in dbgkeep_lint::rules() {
        options.select(rule.name()).expect("a rule's own name");
    }
    options
}

fn read_back(written: &[u8]) -> Module {
    text::read(written).unwrap_or_else(|error| {
        panic!(
            "what was written does not read: {error}\n{}",
            lossy(written)
        )
    })
}

fn assert_same(first: &[u8], second: &[u8]) {
    let (first, second) = (lossy(first), lossy(second));
    let difference = first.lines().zip(second.lines()).find(|(a, b)| a != b);
    assert!(first == second, "written anew, it differs: {difference:?}");
}

fn lossy(text: &[u8]) -> String {
    String::from_utf8_lossy(text).into_owned()
}
