//! Where results and messages go: standard output, standard error and files.

use std::fmt::{self, Display};
use std::io::{self, BufWriter, Write};
use std::path::Path;

use anstyle::{AnsiColor, Style};
use anyhow::Context;
use dbgkeep_driver::scratch::replace_file;

pub const ERROR: Style = AnsiColor::BrightRed.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const HEADING: Style = Style::new().bold();

#[derive(Clone, Copy, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    #[default]
    Text,
    Json,
}

/// Standard output, buffered, with styles kept only on a terminal. Flush it when done.
pub fn stdout() -> impl Write {
    BufWriter::new(anstream::stdout().lock())
}

pub fn print_json(value: &impl serde::Serialize) -> io::Result<()> {
    let mut out = BufWriter::new(io::stdout().lock());
    serde_json::to_writer_pretty(&mut out, value)?;
    writeln!(out)?;
    out.flush()
}

pub fn report_error(error: &anyhow::Error) {
    report(ERROR, "error", &format!("{error:#}"));
}

pub fn report_warning(message: &str) {
    report(WARNING, "warning", message);
}

fn report(style: Style, level: &str, message: &str) {
    let lines: Vec<String> = message.lines().map(|l| Printable(l).to_string()).collect();
    // There is nowhere left to report a failure to write to standard error.
    writeln!(
        anstream::stderr(),
        "{style}{level}{style:#}: {}",
        lines.join("\n")
    )
    .ok();
}

/// Text from an input, with its control characters escaped so that it cannot drive a terminal.
pub struct Printable<'a>(pub &'a str);

impl Display for Printable<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut escaped = String::with_capacity(self.0.len());
        for character in self.0.chars() {
            if character.is_control() && character != '\t' {
                escaped.extend(character.escape_default());
            } else {
                escaped.push(character);
            }
        }
        f.pad(&escaped)
    }
}

/// Writes a whole file or leaves the old one alone. `-` is standard output.
pub fn write_file(path: &Path, contents: &[u8]) -> anyhow::Result<()> {
    if path == Path::new("-") {
        let mut out = io::stdout().lock();
        out.write_all(contents)?;
        return Ok(out.flush()?);
    }
    replace_file(path, contents).with_context(|| format!("cannot write {}", path.display()))
}

/// Quoted, since it is there to be pasted into a shell.
pub fn command_line<'a>(words: impl Iterator<Item = &'a str>) -> String {
    let words: Vec<String> = words.map(|word| Printable(word).to_string()).collect();
    shlex::try_join(words.iter().map(String::as_str)).expect("NUL has been spelled out")
}
