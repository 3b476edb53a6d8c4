//! Hits and backtraces, as text while they come or as JSON at the end.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::Path;

use dbgkeep_dwarf::is_standard_library;
use dbgkeep_trace::watch::{
    Audience, CrashOutcome, Frame, Hit, Loss, Note, ShownVariable, Summary,
};
use serde::Serialize;

use super::sentences;
use crate::cli::Outcome;
use crate::cli::output::{self, Format, HEADING, Printable};

pub struct Reporter {
    format: Format,
    hits: Vec<JsonHit>,
    count: usize,
    /// Each note is given once.
    told: HashSet<String>,
    failure: Option<io::Error>,
}

#[derive(Serialize)]
struct JsonHit {
    #[serde(flatten)]
    frame: JsonFrame,
    /// Threads are numbered from 1, in the order of their start.
    thread: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    backtrace: Vec<JsonFrame>,
}

#[derive(Serialize)]
struct JsonFrame {
    file: String,
    line: u32,
    function: String,
    variables: Vec<JsonVariable>,
}

#[derive(Serialize)]
struct JsonVariable {
    name: String,
    value: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    target: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
}

impl From<&Frame> for JsonFrame {
    fn from(frame: &Frame) -> Self {
        let variable = |it: &ShownVariable| JsonVariable {
            name: it.name.clone(),
            value: it.value.as_ref().ok().map(|it| it.text.clone()),
            target: it.value.as_ref().ok().and_then(|it| it.target.clone()),
            reason: it
                .value
                .as_ref()
                .map_or_else(Some, |it| it.gap.as_ref())
                .map(sentences::gap),
        };
        Self {
            file: frame.file.clone(),
            line: frame.line,
            function: frame.function.clone(),
            variables: frame.variables.iter().map(variable).collect(),
        }
    }
}

impl Reporter {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            hits: Vec::new(),
            count: 0,
            told: HashSet::new(),
            failure: None,
        }
    }

    /// Returns whether there was a hit.
    pub fn finish_hits(self, summary: &Summary) -> io::Result<bool> {
        self.failure.map_or(Ok(()), Err)?;
        if self.format == Format::Json {
            #[derive(Serialize)]
            struct Json {
                hits: Vec<JsonHit>,
                hidden_stops: u64,
            }
            output::print_json(&Json {
                hits: self.hits,
                hidden_stops: summary.hidden_stops,
            })?;
        }
        Ok(self.count > 0)
    }

    pub fn finish_crash(self, outcome: &CrashOutcome) -> io::Result<Outcome> {
        let crash = match outcome {
            CrashOutcome::Crashed(crash) => crash,
            &CrashOutcome::NoCrash(ending) => {
                output::report_warning(&format!(
                    "the program did not crash: it {}",
                    sentences::ending(ending)
                ));
                if self.format == Format::Json {
                    output::print_json(&serde_json::json!({"hits": [], "crash": null}))?;
                }
                return Ok(Outcome::Findings);
            }
        };
        match crash.second_ending {
            Some(ending) => output::report_warning(&format!(
                "the second run did not crash: it {}; this is the first run's backtrace, without values",
                sentences::ending(ending)
            )),
            None if !crash.is_repeated => {
                output::report_warning("the second run crashed elsewhere; this is its backtrace")
            }
            None => {}
        }
        let cause = sentences::cause(crash.cause);
        if self.format == Format::Json {
            let frames: Vec<_> = crash.frames.iter().map(JsonFrame::from).collect();
            output::print_json(
                &serde_json::json!({"hits": frames, "crash": {"cause": cause, "repeated": crash.is_repeated}}),
            )?;
            return Ok(Outcome::Done);
        }
        let mut out = output::stdout();
        writeln!(out, "{HEADING}{cause}{HEADING:#}")?;
        for (number, frame) in crash.frames.iter().enumerate() {
            writeln!(out, "#{number:<2} {}", Printable(&heading(frame)))?;
            // The library's own variables would bury the program's. JSON has them.
            if !is_standard_library(&frame.file) {
                write_variables(&mut out, frame, "      ")?;
            }
        }
        out.flush().map(|()| Outcome::Done)
    }

    fn write_hit(hit: &Hit) -> io::Result<()> {
        let mut out = output::stdout();
        let thread = match hit.thread.index() {
            0 => String::new(),
            index => format!(", thread {}", index + 1),
        };
        writeln!(
            out,
            "{HEADING}{}{HEADING:#}{thread}",
            Printable(&heading(&hit.frame))
        )?;
        write_variables(&mut out, &hit.frame, "  ")?;
        for caller in &hit.callers {
            writeln!(out, "  called from {}", Printable(&heading(caller)))?;
        }
        out.flush()
    }
}

impl Audience for Reporter {
    fn hit(&mut self, hit: Hit) -> bool {
        self.count += 1;
        match self.format {
            Format::Json => self.hits.push(JsonHit {
                frame: (&hit.frame).into(),
                thread: hit.thread.index() + 1,
                backtrace: hit.callers.iter().map(JsonFrame::from).collect(),
            }),
            _ => self.failure = Self::write_hit(&hit).err(),
        }
        self.failure.is_none()
    }

    fn note(&mut self, note: Note) {
        let sentence = match note {
            Note::Looping(function) => sentences::looping(&function),
            Note::Slow(function) => sentences::slow(&function),
            Note::Lost(function, Loss::AlreadyRunning) => {
                format!(
                    "a call of `{function}` is under way; from its next call on, it starts with the values that the debug info gives"
                )
            }
            Note::Lost(function, loss) => format!(
                "a call of `{function}` is not followed: {}",
                sentences::loss(&loss)
            ),
            Note::SecondRun => {
                "the program crashed; it runs again, to keep the values of that backtrace"
                    .to_owned()
            }
        };
        if self.told.insert(sentence.clone()) {
            writeln!(io::stderr(), "note: {}", Printable(&sentence)).ok();
        }
    }
}

fn heading(frame: &Frame) -> String {
    let here = std::env::current_dir().unwrap_or_default();
    let file = Path::new(&frame.file)
        .strip_prefix(here)
        .unwrap_or(Path::new(&frame.file))
        .display();
    match frame.line {
        0 => format!("{} in {file}", frame.function),
        line => format!("{} at {file}:{line}", frame.function),
    }
}

fn write_variables(out: &mut impl Write, frame: &Frame, indent: &str) -> io::Result<()> {
    frame.variables.iter().try_for_each(|variable| {
        let value = match &variable.value {
            Ok(shown) if let Some(target) = &shown.target => format!("{} -> {target}", shown.text),
            Ok(shown) => shown.text.clone(),
            Err(gap) => format!("<{}>", sentences::gap(gap)),
        };
        writeln!(
            out,
            "{indent}{} = {}",
            Printable(&variable.name),
            Printable(&value)
        )
    })
}
