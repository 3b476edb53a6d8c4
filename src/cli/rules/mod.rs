//! `dbgkeep rules`: lists the rules, or shows the page of one.

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use anyhow::anyhow;
use dbgkeep_lint::{Activation, Rule, Safety, Severity, find_rule, rules};
use serde_json::{Value, json};

use super::Outcome;
use super::output::{self, ERROR, Format, HEADING, WARNING};

/// List the rules of `check`, or show one's page
#[derive(clap::Args)]
#[command(after_help = "Examples:
  dbgkeep rules
  dbgkeep rules stale-parameter")]
pub struct Args {
    /// The rule whose page to show
    name: Option<String>,
    /// How to print it
    #[arg(long, value_enum, default_value_t)]
    format: Format,
}

pub fn run(args: Args) -> anyhow::Result<Outcome> {
    let find = |name: &str| find_rule(name).ok_or_else(|| anyhow!(unknown_rule(name)));
    match (args.name.as_deref().map(find).transpose()?, args.format) {
        (None, Format::Text) => print_list()?,
        (Some(rule), Format::Text) => print_page(rule)?,
        (wanted, Format::Json) => {
            let listed = rules().filter(|&rule| wanted.is_none_or(|wanted| wanted == rule));
            output::print_json(&json!({ "rules": listed.map(to_json).collect::<Value>() }))?
        }
    }
    Ok(Outcome::Done)
}

fn print_list() -> io::Result<()> {
    let mut out = output::stdout();
    let width = rules().map(|rule| rule.name().len()).max().unwrap_or(0);
    writeln!(
        out,
        "{HEADING}{:width$}  severity  fix     finds{HEADING:#}",
        "rule"
    )?;
    for rule in rules() {
        let (style, fix) = (
            style_of(rule.severity()),
            rule.fix().map_or("", safety_name),
        );
        let opt_in = if rule.activation() == Activation::OptIn {
            " Opt-in."
        } else {
            ""
        };
        writeln!(
            out,
            "{:width$}  {style}{:8}{style:#}  {fix:6}  {}{opt_in}",
            rule.name(),
            rule.severity(),
            rule.summary()
        )?;
    }
    writeln!(out, "\n`dbgkeep rules NAME` shows a rule's page.")?;
    out.flush()
}

fn print_page(rule: &Rule) -> io::Result<()> {
    let mut out = output::stdout();
    let style = style_of(rule.severity());
    writeln!(
        out,
        "{HEADING}{}{HEADING:#} ({style}{}{style:#}, {})\n",
        rule.name(),
        rule.severity(),
        rule.activation()
    )?;
    let mut is_example = false;
    for line in rule.page().lines() {
        if line.starts_with("```") {
            is_example = !is_example;
            if is_example {
                writeln!(out, "{HEADING}Example{HEADING:#} (- bad, + good):\n")?;
            }
        } else {
            let style = if is_example {
                diff_style(line)
            } else {
                Style::new()
            };
            writeln!(out, "{style}{line}{style:#}")?;
        }
    }
    out.flush()
}

fn to_json(rule: &Rule) -> Value {
    json!({
        "name": rule.name(),
        "severity": rule.severity().to_string(),
        "default": match rule.activation() {
            Activation::Always => "on",
            Activation::JuliaLayout => "julia",
            _ => "off",
        },
        "fix": rule.fix().map(safety_name),
        "summary": rule.summary(),
        "page": rule.page(),
    })
}

/// The message for a name that is no rule, with the nearest one that is.
pub fn unknown_rule(name: &str) -> String {
    let names: Vec<&str> = rules().map(Rule::name).collect();
    let hint = match similar::get_close_matches(name, &names, 1, 0.6).first() {
        Some(nearest) => format!("did you mean `{nearest}`?"),
        None => "`dbgkeep rules` lists them".to_owned(),
    };
    format!("there is no rule named `{name}`; {hint}")
}

pub fn style_of(severity: Severity) -> Style {
    match severity {
        Severity::Error => ERROR,
        Severity::Warning => WARNING,
    }
}

pub fn diff_style(line: &str) -> Style {
    match line.as_bytes().first() {
        Some(b'-') => AnsiColor::Red.on_default(),
        Some(b'+') => AnsiColor::Green.on_default(),
        Some(b'@') => AnsiColor::Cyan.on_default(),
        _ => Style::new(),
    }
}

pub fn safety_name(safety: Safety) -> &'static str {
    match safety {
        Safety::Safe => "safe",
        Safety::Unsafe => "unsafe",
    }
}
