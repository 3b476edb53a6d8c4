//! `--html`: a result as one page that needs no script, no other file and no network.
//!
//! `maud` escapes whatever is spliced into a template. Only the style sheet is put in as it is.

mod comparison;
pub mod coverage;
mod lanes;
pub mod losses;
mod strip;
pub mod why;

use std::path::{Path, PathBuf};

use maud::{DOCTYPE, Markup, PreEscaped, html};

use super::output::{self, Printable};
use super::protect;

/// Generated code can have lines of megabytes.
const MAX_LINE_CHARS: usize = 400;

#[derive(clap::Args)]
pub struct HtmlArgs {
    /// Also write the result to this file, as one page for a browser
    #[arg(long, value_name = "FILE")]
    html: Option<PathBuf>,
}

impl HtmlArgs {
    /// Makes the page only if it is asked for.
    pub fn write(&self, page: impl FnOnce() -> Markup) -> anyhow::Result<()> {
        match &self.html {
            Some(path) => output::write_file(path, page().into_string().as_bytes()),
            None => Ok(()),
        }
    }

    pub fn report(&self) -> protect::Output<'_> {
        ("--html", self.html.as_deref())
    }

    pub fn takes_stdout(&self) -> bool {
        self.html.as_deref() == Some(Path::new("-"))
    }
}

/// The frame of every page. `title` is plain text, with names between backticks.
fn page(command: &str, title: &str, body: Markup) -> Markup {
    html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                meta name="generator" content={ "dbgkeep " (env!("CARGO_PKG_VERSION")) };
                title { (Printable(&title.replace('`', ""))) " · dbgkeep " (command) }
                style { (PreEscaped(include_str!("page.css"))) }
            }
            body class=(command) {
                main {
                    p.command { "dbgkeep " (command) }
                    h1 { (prose(title)) }
                    (body)
                }
                footer { "Written by dbgkeep " (env!("CARGO_PKG_VERSION")) "." }
            }
        }
    }
}

/// A sentence in which code stands between backticks.
fn prose(text: &str) -> Markup {
    html! {
        @for (index, piece) in text.split('`').enumerate() {
            @if index % 2 == 1 { code { (Printable(piece)) } } @else { (Printable(piece)) }
        }
    }
}

/// Text of at most `max_chars`, with its control characters spelled out.
fn clipped(text: &str, max_chars: usize) -> String {
    match text.char_indices().nth(max_chars) {
        Some((end, _)) => format!("{}…", Printable(&text[..end])),
        None => Printable(text).to_string(),
    }
}

fn code_line(text: &str) -> String {
    clipped(text, MAX_LINE_CHARS)
}

/// A path or a qualified name, which wraps between its parts.
fn breakable(text: &str) -> Markup {
    let text = code_line(text);
    let parts = text
        .split_inclusive('/')
        .flat_map(|part| part.split_inclusive("::"));
    html! { @for (index, part) in parts.enumerate() { @if index > 0 { wbr; } (part) } }
}

/// The style that gives a row of slanted labels room for the longest.
fn room_for<'a>(labels: impl Iterator<Item = &'a str>) -> String {
    let longest = labels.map(|label| label.chars().count()).max();
    format!("--chars:{}", longest.unwrap_or(0))
}

/// `12,345`.
fn thousands(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", thousands(number / 1000), number % 1000),
    }
}

/// A share, as a bar and in figures.
fn share(percent: f64) -> Markup {
    html! {
        span.share style={ "--share:" (format!("{percent:.0}%")) } { (format!("{percent:.1}%")) }
    }
}
