//! What `cc --explain` says about a variable, and `--stats` about the evidence and the skipped functions.

use std::fmt::Write;

use dbgkeep_launch::report::{
    Evidence, EvidenceSet, Gap, Objection, Obstacle, ProvedPart, Report, Restatement, Span, Verdict,
};

/// A longer proof is cut short at its start, which is the furthest from the value.
const MAX_STEPS: usize = 12;

pub fn explanations(variable: &str, file: &str, report: &Report) -> Vec<String> {
    if report.explanations.is_empty() {
        return vec![format!(
            "dbgkeep: {file}: no function has a variable `{variable}`"
        )];
    }
    let mut lines = Vec::new();
    for explanation in &report.explanations {
        let function = &explanation.function;
        let inlined =
            (explanation.inlined.as_ref()).map_or(String::new(), |it| format!("{it}, inlined in "));
        lines.push(format!(
            "dbgkeep: {file}: `{variable}` of line {} in {inlined}{function}",
            explanation.line
        ));
        lines.extend(
            (explanation.obstacle)
                .map(|it| format!("  keeps the compiler's locations: {}", obstacle(it))),
        );
        lines.extend(explanation.spans.iter().flat_map(span));
        lines.extend(explanation.restatements.iter().map(restatement));
    }
    lines
}

fn span(span: &Span) -> Vec<String> {
    let mut place = format!("  +{:#x}..+{:#x}", span.offsets.start, span.offsets.end);
    let numbers: Vec<_> = span.lines.iter().map(u32::to_string).collect();
    match numbers.len() {
        0 => Ok(()),
        1 => write!(place, ", line {}", numbers[0]),
        _ => write!(place, ", lines {}", numbers.join(" ")),
    }
    .ok();
    let verdict = match &span.verdict {
        Verdict::Confirmed => "the compiler's location, proved",
        Verdict::Kept => "the compiler's location, neither proved nor refuted",
        Verdict::Refuted => "none: the compiler's location gives another value than the source",
        Verdict::ImplicitPointer => {
            "it points at a variable that has no address, and is shown through that"
        }
        Verdict::Missing(reason) => gap(*reason),
        Verdict::Proved(parts) => return parts.iter().flat_map(|it| proof(&place, it)).collect(),
    };
    vec![format!("{place}: {verdict}")]
}

fn proof(place: &str, part: &ProvedPart) -> Vec<String> {
    let bytes = match part.offset_bytes {
        0 => String::new(),
        offset => format!("from byte {offset}, "),
    };
    let mut lines = vec![
        format!("{place}: {bytes}{}", part.formula),
        format!("      the source has {}", part.value),
    ];
    let restated = [Evidence::Condition, Evidence::Memory].into_iter();
    lines.extend(
        restated
            .filter(|&it| part.rests_on.contains(it))
            .map(|it| format!("      {}", evidence(it).1)),
    );
    let hidden = part.steps.len().saturating_sub(MAX_STEPS);
    lines.extend((hidden > 0).then(|| format!("      ({hidden} earlier steps)")));
    lines.extend(part.steps[hidden..].iter().map(|step| {
        let reason = evidence(step.evidence).1;
        format!(
            "      {} = {}: {reason} (+{:#x})",
            step.source, step.machine, step.offset
        )
    }));
    lines
}

fn restatement(it: &Restatement) -> String {
    let reason = match it.objection {
        Objection::DestroyedByCall => "the call destroys what it reads",
        Objection::MissingTag => "its enum's tag has no location",
        Objection::EnumOutsideMemory => "gdb 13 misreads this enum outside memory",
        Objection::NarrowedAddress => "it cuts an address to 32 bits or fewer",
        Objection::TooNarrow => "it gives too few bytes",
        Objection::MixedTypes => "gdb fails on its mix of types",
        Objection::HidesOtherPieces => "a piece that a debugger cannot read would hide the others",
    };
    let action = if it.has_location {
        "restated"
    } else {
        "taken away"
    };
    format!(
        "  +{:#x}..+{:#x}: then {action}, since {reason}",
        it.offsets.start, it.offsets.end
    )
}

/// The kinds whose names are in a list with commas.
pub fn evidence_named(list: &str) -> EvidenceSet {
    let is_named = |&kind: &Evidence| list.split(',').any(|it| it == evidence(kind).0);
    Evidence::ALL
        .into_iter()
        .filter(is_named)
        .fold(EvidenceSet::default(), EvidenceSet::with)
}

fn gap(gap: Gap) -> &'static str {
    match gap {
        Gap::NoPosition => "none: the code stands for no one place in the source",
        Gap::NoValue => "none: it has no value yet, or one that dbgkeep does not follow",
        Gap::Unrelated => "none: no argument, call or access ties its value to the code",
        Gap::Overwritten => "none: no register or memory holds its value, or what that is made of",
        Gap::Inexpressible => "none: DWARF cannot express its formula",
        Gap::StalePointee => {
            "none: the code has not stored what the source has behind this pointer"
        }
    }
}

/// Its name, and the reason that it gives.
fn evidence(evidence: Evidence) -> (&'static str, &'static str) {
    match evidence {
        Evidence::Entry => ("entry", "passed so at the entry"),
        Evidence::Call => ("call", "passed to or returned by a matched call"),
        Evidence::Access => ("access", "a matched load or store"),
        Evidence::Path => ("path", "so on every way that the source can have taken"),
        Evidence::Join => ("join", "so on every edge into the block"),
        Evidence::Induction => (
            "induction",
            "so when the loop is entered, and after each iteration",
        ),
        Evidence::Condition => (
            "condition",
            "the source's branches on the way here restate it",
        ),
        Evidence::Memory => ("memory", "memory still holds what the source has there"),
    }
}

pub fn obstacle(obstacle: Obstacle) -> &'static str {
    match obstacle {
        Obstacle::UnknownCode => "some of its instructions or jumps cannot be followed",
        Obstacle::SeveralRanges => "its code is in several ranges",
        Obstacle::NoSource => "the IR has no such function; the optimiser made it",
        Obstacle::TooLarge => "it is too large",
        Obstacle::RecursionBecameLoop => {
            "it takes a struct on the stack, and its recursion may have become a loop"
        }
        Obstacle::ReturnsTwice => "it calls a function that returns twice",
        Obstacle::CallingConvention => "it has or calls a convention other than C's",
    }
}

/// The lines that follow the counts of `--stats`.
pub fn by_evidence(report: &Report) -> Option<String> {
    let each = Evidence::ALL
        .into_iter()
        .zip(report.stats.bytes_by_evidence);
    let used: Vec<_> = each
        .filter(|it| it.1 > 0)
        .map(|it| format!("{} {}", evidence(it.0).0, it.1))
        .collect();
    (!used.is_empty()).then(|| format!("  bytes by evidence: {}", used.join(", ")))
}

pub fn details(report: &Report) -> Vec<String> {
    let skipped = (report.skipped.iter())
        .map(|it| format!("  skipped {}: {}", it.function, obstacle(it.obstacle)));
    by_evidence(report).into_iter().chain(skipped).collect()
}
