//! What `cc` says about an output.

use dbgkeep_launch::cc::Unsplit;
use dbgkeep_launch::{Obstacle, Refusal, Repaired, report};

pub fn reason(refusal: &Refusal) -> String {
    let text = match refusal {
        Refusal::Obstacle(obstacle) => self::obstacle(obstacle),
        Refusal::SecondRunDiffers => {
            "a second run of the command gives another result, so its IR may be of \
            another program; does a macro expand to the time or to a random value?"
                .to_owned()
        }
        Refusal::CodeDiffers => {
            "the repair would change more than the debug sections; please report this".to_owned()
        }
        Refusal::Tool(error) => format!("a second run of the command failed: {error}"),
        Refusal::NothingToRead => {
            "the compiler did not give its IR, or did not name its outputs".to_owned()
        }
        Refusal::Ir(error) => format!("cannot read the compiler's IR: {error}"),
        Refusal::Object(error) => error.to_string(),
        Refusal::ArchiveTooLarge => "the archive is too large".to_owned(),
        Refusal::Io(error) => error.to_string(),
        Refusal::Bug => "dbgkeep has a bug; please report it with this command".to_owned(),
    };
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

fn obstacle(obstacle: &Obstacle) -> String {
    match obstacle {
        Obstacle::UnknownCompiler(program) => {
            let program = program.display();
            return format!("`{program}` is not a compiler that dbgkeep knows; put `dbgkeep cc` right before clang or rustc");
        }
        Obstacle::NotLlvm => "the compiler is not based on LLVM",
        Obstacle::Lto => "with LTO the code is made when it is linked",
        Obstacle::SplitDwarf => "split DWARF 4 can be read only once it is linked",
        Obstacle::OtherTarget => "targets other than x86-64 ELF are not supported",
        Obstacle::Stream => "the input or the output is not a regular file",
        Obstacle::Listing => "it is assembly or IR, not an object",
    }
    .to_owned()
}

pub const AWAITS_LINK: &str = "with LTO or split DWARF, debug info is repaired once it is linked: \
    link through `dbgkeep cc`, or run `dbgkeep repair` on the result";

/// `None` if no unit that the build has was left.
pub fn left_units(repaired: &Repaired, file: &str) -> Option<String> {
    let mut left = repaired.left.iter().filter(|it| it.absence.is_loss());
    let first = left.next()?;
    let others = if left.any(|it| it.source != first.source) {
        " and others"
    } else {
        ""
    };
    let reason = crate::cli::repair::sentences::absence(&first.absence);
    Some(format!(
        "dbgkeep left the debug info of {}{others} in {file} as it is: {reason}",
        first.source.display()
    ))
}

/// `None` if every function is in one range.
pub fn split_functions(repaired: &Repaired, file: &str) -> Option<String> {
    let skipped = repaired.report.skipped.iter();
    let mut split = skipped.filter(|it| it.obstacle == report::Obstacle::SeveralRanges);
    let first = &split.next()?.function;
    let functions = match split.count() {
        0 => format!("`{first}`"),
        count => format!("`{first}` and {count} more"),
    };
    Some(format!(
        "dbgkeep left the debug info of {functions} in {file} as it is: the code is in several ranges"
    ))
}

pub fn summary(repaired: &Repaired) -> String {
    let stats = &repaired.report.stats;
    format!(
        "variables changed {}, scope bytes gained {}, corrected {}, withdrawn {}, call-site values {}, IR fixes {}, \
         functions skipped {} of {}, debug bytes {} -> {}",
        stats.variables,
        stats.gained_bytes,
        stats.corrected_bytes,
        stats.withdrawn_bytes,
        stats.call_values,
        repaired.fixes,
        stats.skipped_functions,
        stats.functions,
        repaired.debug_bytes_before,
        repaired.debug_bytes_after,
    )
}

pub fn unsplit(unsplit: &Unsplit) -> String {
    match unsplit {
        Unsplit::ByPass(source, words) => format!(
            "dbgkeep did not split all coroutines of {}: {words}",
            source.display()
        ),
        Unsplit::Refused(refusal) => {
            format!("dbgkeep left the coroutines to LLVM: {}", reason(refusal))
        }
        Unsplit::Rejected => {
            "dbgkeep left the coroutines to LLVM: the compiler did not take our split".to_owned()
        }
    }
}
