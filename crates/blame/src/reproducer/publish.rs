//! Makes a reproducer's text fit for a bug report: without comments, and without the user's paths.

use std::path::Path;

/// These fields hold nothing but folders and command lines.
const PRIVATE_FIELDS: &[&str] = &[
    "sysroot",
    "flags",
    "splitDebugFilename",
    "includePath",
    "configMacros",
];

/// It works on IR and on the IR inside MIR. `folders` may also be named in the program's own strings.
pub(super) fn without_paths(text: &str, folders: &[&Path]) -> String {
    let mut folders: Vec<String> = folders.iter().map(|it| it.display().to_string()).collect();
    let mut lines = Vec::new();
    for line in text.lines() {
        let content = line.trim_start();
        if content.starts_with("; ModuleID") || content.starts_with("source_filename") {
            continue;
        }
        let mut line = line.to_owned();
        if line.contains("!DIFile(") {
            rewrite(&mut line, "directory", |folder| {
                folders.push(folder.to_owned());
                "."
            });
            rewrite(&mut line, "filename", |path| {
                let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
                folders.push(folder.to_owned());
                name
            });
        } else if line.contains("!DICompileUnit(") || line.contains("!DIModule(") {
            PRIVATE_FIELDS
                .iter()
                .for_each(|it| rewrite(&mut line, it, |_| ""));
        }
        lines.push(line);
    }
    folders.retain(|it| it.len() > 1 && it.starts_with('/'));
    folders.sort_by_key(|it| std::cmp::Reverse(it.len()));
    // A string constant has to keep its length.
    let hide = |text: String, folder: &String| {
        text.replace(&format!("{folder}/"), &"_".repeat(folder.len() + 1))
    };
    folders.iter().fold(lines.join("\n") + "\n", hide)
}

fn rewrite(line: &mut String, field: &str, new: impl for<'a> FnOnce(&'a str) -> &'a str) {
    let Some(start) = line
        .find(&format!("{field}: \""))
        .map(|at| at + field.len() + 3)
    else {
        return;
    };
    let end = line[start..]
        .find('"')
        .map_or(start, |length| start + length);
    let value = new(&line[start..end]).to_owned();
    line.replace_range(start..end, &value);
}

/// IR without its comments and empty lines.
pub(super) fn compact(ir: &str) -> String {
    let lines = ir
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with(';'));
    let without_note = |line: &str| {
        line.split("; preds = ")
            .next()
            .unwrap_or(line)
            .trim_end()
            .to_owned()
            + "\n"
    };
    lines.map(without_note).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folders_go_from_files_options_and_strings() {
        let ir = "source_filename = \"/home/me/a.c\"\n@s = constant [12 x i8] c\"/home/me/a.c\"\n\
                  !0 = !DICompileUnit(flags: \"cc -I/secret\")\n!1 = !DIFile(filename: \"/home/me/a.c\", directory: \"/build\")\n";
        let expected = "@s = constant [12 x i8] c\"_________a.c\"\n!0 = !DICompileUnit(flags: \"\")\n\
                        !1 = !DIFile(filename: \"a.c\", directory: \".\")\n";
        assert_eq!(without_paths(ir, &[]), expected);
    }
}
