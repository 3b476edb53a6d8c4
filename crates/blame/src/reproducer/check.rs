//! The line for FileCheck that the tool's present output fails.

use crate::verdict::Loss;

/// What the fault is about.
pub(crate) enum Subject<'a> {
    Variable(&'a str),
    Line(u32),
}

pub(super) fn directive(subject: &Subject, loss: Loss, input: &str, output: &str) -> String {
    match *subject {
        Subject::Variable(name) => of_variable(name, loss, input, output),
        Subject::Line(line) => {
            // MIR has most locations in its instructions.
            let pattern = format!("!DILocation(line: {line},");
            match output.matches(&pattern).count() {
                0 => format!("CHECK: {pattern}"),
                count => format!("CHECK-COUNT-{}: {pattern}", count + 1),
            }
        }
    }
}

/// It forbids the record that does the harm. Where none does, it asks for one more than there are.
fn of_variable(name: &str, loss: Loss, input: &str, output: &str) -> String {
    let (before, after) = (records(name, input), records(name, output));
    let is_new = |record: &&Record| before.iter().all(|it| it.outline != record.outline);
    let is_wrong = matches!(loss, Loss::WrongValue | Loss::BadExpression);
    let mut new = after.iter().filter(is_new);
    let harmful = new.find(|it| it.is_undefined() != is_wrong);
    if let Some(record) = harmful {
        return format!("CHECK-NOT: {}", record.start());
    }
    let kind = match is_mir(output) {
        true => "DBG_{{(VALUE|INSTR_REF)}}",
        false => "{{(#dbg_|call void @llvm.dbg.)}}",
    };
    let variable = numbers(name, output)
        .first()
        .map_or(String::new(), |it| format!("{{{{.*}}}} {it},"));
    match after.len() {
        0 => format!("CHECK: {kind}{variable}"),
        count => format!("CHECK-COUNT-{}: {kind}{variable}", count + 1),
    }
}

struct Record<'t> {
    text: &'t str,
    /// Without the numbers of metadata, which change from one print to the next.
    outline: String,
}

impl Record<'_> {
    fn is_undefined(&self) -> bool {
        [" poison", " undef", "DBG_VALUE $noreg"]
            .iter()
            .any(|it| self.text.contains(it))
    }

    /// Up to the end of its expression.
    fn start(&self) -> &str {
        let expression = self.text.find("!DIExpression(").unwrap_or(0);
        let end = self.text[expression..].find(')');
        end.map_or(self.text, |length| &self.text[..=expression + length])
    }
}

fn is_mir(text: &str) -> bool {
    text.starts_with("---")
}

/// Such as `!12`. A variable has one for each function that declares one of its name.
fn numbers<'t>(name: &str, text: &'t str) -> Vec<&'t str> {
    let definition = format!("!DILocalVariable(name: \"{name}\"");
    let lines = text.lines().filter(|line| line.contains(&definition));
    lines
        .filter_map(|line| line.split_whitespace().next())
        .collect()
}

fn records<'t>(name: &str, text: &'t str) -> Vec<Record<'t>> {
    let mentions: Vec<_> = numbers(name, text)
        .iter()
        .map(|it| format!(" {it},"))
        .collect();
    let is_record = |line: &&str| match is_mir(text) {
        true => line.starts_with("DBG_"),
        false => line.starts_with("#dbg_") || line.contains("call void @llvm.dbg."),
    };
    let outline = |line: &str| {
        let parts = line
            .split('!')
            .map(|it| it.trim_start_matches(|c: char| c.is_ascii_digit()));
        String::from_iter(parts)
    };
    let lines = text.lines().map(str::trim).filter(is_record);
    (lines.filter(|line| mentions.iter().any(|it| line.contains(it))))
        .map(|text| Record {
            text,
            outline: outline(text),
        })
        .collect()
}
