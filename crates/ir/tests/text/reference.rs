//! Holds the reader and the writer against `opt`.

use dbgkeep_ir::text;
use dbgkeep_testkit::Scratch;

pub fn rewrite(input: &[u8]) -> Result<Vec<u8>, String> {
    text::read(input)
        .map(|module| text::write(&module))
        .map_err(|error| error.to_string())
}

/// What `opt` prints for the input, with the upgrade off that would strip invalid debug info.
pub fn printed_by(opt: &str, input: &[u8], flags: &[&str]) -> Result<String, String> {
    let keep: &[&str] = if opt >= "opt-19" {
        &["-disable-auto-upgrade-debug-info"]
    } else {
        &[]
    };
    let args = [&["-S", "-", "-disable-verify"], keep, flags].concat();
    let finished = Scratch::new().try_run(opt, &args, input);
    if finished.code == Some(0) {
        Ok(finished.stdout)
    } else {
        Err(format!("{opt}: {}", finished.stderr))
    }
}

/// `opt` reads the same module from our output as from `input`, and what it prints for that
/// module comes back from us byte for byte, however it is spaced.
pub fn check_round_trip(opt: &str, input: &[u8]) -> Result<(), String> {
    let printed = printed_by(opt, input, &[])?;
    same(
        "the meaning",
        &printed,
        printed_by(opt, &rewrite(input)?, &[])?.as_bytes(),
    )?;
    check_fixed_point(&printed)
}

pub fn check_fixed_point(printed: &str) -> Result<(), String> {
    same("the bytes", printed, &rewrite(printed.as_bytes())?)?;
    same(
        "the respaced bytes",
        printed,
        &rewrite(respace(printed).as_bytes())?,
    )
}

pub fn same(what: &str, expected: &str, actual: &[u8]) -> Result<(), String> {
    let actual = String::from_utf8_lossy(actual);
    if expected == actual {
        return Ok(());
    }
    let difference = expected
        .lines()
        .zip(actual.lines())
        .find(|(expected, actual)| expected != actual);
    Err(format!("{what} changed: {difference:#?}"))
}

/// Changes the space between tokens everywhere, line breaks included, with a BOM and CRLF.
pub fn respace(text: &str) -> String {
    const SPACES: [&str; 5] = [" ", "  ", "\t", " \r\n ", "\r\n"];
    let mut random = fastrand::Rng::with_seed(text.len() as u64);
    let (mut out, mut in_string, mut in_comment) = (String::from("\u{feff}"), false, false);
    for character in text.chars() {
        in_comment = character != '\n' && (in_comment || (character == ';' && !in_string));
        in_string ^= character == '"' && !in_comment;
        let mut space = || SPACES[random.usize(..SPACES.len())];
        match character {
            _ if in_string || in_comment => out.push(character),
            '\n' => out.push_str(" \r\n"),
            ' ' => out.push_str(space()),
            ',' | '=' | '(' | ')' | '[' | ']' | '{' | '}' | '<' | '>' | '*' => {
                out.extend([space(), &character.to_string(), space()])
            }
            _ => out.push(character),
        }
    }
    out
}
