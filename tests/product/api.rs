//! The library's interface, as its documentation shows it, against the committed listing.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use dbgkeep_testkit::{Scratch, repository_path};

use crate::assert_as_listed;

/// Each piece of `html` that lies between `start` and `end`, and what follows it.
fn pieces<'a>(html: &'a str, start: &'a str, end: &str) -> Vec<(&'a str, &'a str)> {
    let tails = html.split(start).skip(1);
    tails.filter_map(|tail| tail.split_once(end)).collect()
}

/// The text of the nodes, but for those that follow a tag which starts with one of `hidden`.
fn text_without(html: &str, hidden: &[&str]) -> String {
    let spaced = html.replace("<div", " <div");
    let nodes = spaced
        .split('<')
        .map(|part| part.split_once('>').unwrap_or(("", part)));
    let shown = nodes.filter(|(tag, _)| !hidden.iter().any(|start| tag.starts_with(start)));
    let text: String = shown.map(|(_, text)| text).collect();
    let entities = [
        ("&lt;", "<"),
        ("&gt;", ">"),
        ("&#39;", "'"),
        ("&quot;", "\""),
        ("&amp;", "&"),
    ];
    (entities.iter()).fold(text, |text, (entity, plain)| text.replace(entity, plain))
}

/// Without the buttons that fold long lists and explain traits.
fn text(html: &str) -> String {
    let unfolded = html.replace("<span>Show ", "<span hidden>");
    text_without(
        &unfolded,
        &["a href=\"#\" class=\"tooltip\"", "span hidden"],
    )
}

fn one_line(html: &str) -> String {
    let line = text(html).split_whitespace().collect::<Vec<_>>().join(" ");
    line.replace("( ", "(").replace(", )", ")")
}

/// The part of a page from the heading with this id to the next heading.
fn section<'a>(page: &'a str, id: &str) -> &'a str {
    let tail = page
        .split_once(&format!("<h2 id=\"{id}\""))
        .unwrap_or_default()
        .1;
    tail.split("class=\"section-header\"")
        .nth(1)
        .unwrap_or_default()
}

/// `impl<'a> Clone for Name<'a>` is `Clone`; an impl for another type keeps its `for`.
fn shorten_impl(header: &str, name: &str) -> String {
    let after_impl = header.strip_prefix("impl").unwrap();
    let rest = match after_impl.strip_prefix('<') {
        Some(generics) => generics.split_once("> ").unwrap().1,
        None => after_impl.trim_start(),
    };
    let (implemented, target) = rest.split_once(" for ").unwrap();
    let is_own = target.split(['<', ' ']).next() == Some(name);
    (if is_own { implemented } else { rest }).to_owned()
}

#[derive(Default)]
struct Listing {
    text: String,
    undocumented: Vec<String>,
    /// Signatures with a type that has no page, and so cannot be named.
    leaks: Vec<String>,
}

impl Listing {
    fn add_item(&mut self, path: &str, page: &str) {
        let (declaration, rest) = pieces(page, "<pre class=\"rust item-decl\">", "</pre>")[0];
        if path.starts_with("vocabulary::") {
            let constant = one_line(declaration);
            return writeln!(self.text, "{path}:{}", pieces(&constant, ":", ";")[0].0).unwrap();
        }
        writeln!(self.text, "{path}").unwrap();
        let lines = text(declaration).replace("]pub", "]\npub");
        for line in lines.lines().filter(|line| !line.trim().is_empty()) {
            let line = line
                .strip_prefix(" #")
                .map_or(line.to_owned(), |rest| format!("#{rest}"));
            writeln!(self.text, "    {}", line.trim_end()).unwrap();
        }
        if !rest.starts_with("<details class=\"toggle top-doc\"") {
            self.undocumented.push(path.to_owned());
        }
        if declaration.contains("pub fn ") {
            self.note_leaks(path, declaration);
        }
        for (field, _) in pieces(page, "</a><code>", "</code>") {
            self.note_leaks(path, field.split_once(':').unwrap_or_default().1);
        }
        for (variant, _) in pieces(section(page, "variants"), "code-header\">", "</h3>") {
            self.note_leaks(path, variant.split_once('(').unwrap_or_default().1);
        }
        self.add_methods(path, section(page, "implementations"));
        self.add_traits(path.rsplit("::").next().unwrap(), page);
    }

    fn add_methods(&mut self, path: &str, html: &str) {
        let mut methods = Vec::new();
        for (method, rest) in pieces(html, "<h4 class=\"code-header\">", "</h4>") {
            if !rest.starts_with("</section></summary><div class=\"docblock\">") {
                self.undocumented
                    .push(format!("{path}: {}", one_line(method)));
            }
            if method.contains("fn ") {
                self.note_leaks(path, method);
            }
            methods.push(one_line(method));
        }
        methods.sort();
        for method in methods {
            writeln!(self.text, "    {method}").unwrap();
        }
    }

    fn add_traits(&mut self, name: &str, page: &str) {
        let headers = |id| {
            let found = pieces(section(page, id), "<h3 class=\"code-header\">", "</h3>");
            found.into_iter().map(|(header, _)| one_line(header))
        };
        // The other automatic traits and the derive's marker vary with the toolchain.
        let threads = |line: &String| line.contains("Send for") || line.contains("Sync for");
        let mut traits: Vec<_> = headers("trait-implementations")
            .filter(|line| !line.contains("StructuralPartialEq"))
            .chain(headers("synthetic-implementations").filter(threads))
            .map(|line| shorten_impl(&line, name))
            .collect();
        traits.sort();
        if !traits.is_empty() {
            writeln!(self.text, "    impl {}", traits.join(", ")).unwrap();
        }
    }

    fn note_leaks(&mut self, path: &str, html: &str) {
        let unlinked = text_without(html, &["a "]);
        let is_type = |word: &str| {
            word.len() > 1
                && word.starts_with(char::is_uppercase)
                && !["Self", "Item"].contains(&word)
        };
        if unlinked
            .split(|c: char| !c.is_alphanumeric() && c != '_')
            .any(is_type)
        {
            self.leaks.push(format!("{path}: {}", one_line(html)));
        }
    }
}

#[test]
fn the_interface_is_documented_and_as_listed() {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let manifest = format!(
        "--manifest-path={}",
        repository_path("Cargo.toml").display()
    );
    let target_dir = format!("--target-dir={}", target.display());
    let flags = ["rustdoc", "--lib", "--no-default-features", "--locked"];
    let words = [
        &flags[..],
        &[&manifest, &target_dir, "--", "--deny=warnings"],
    ]
    .concat();
    Scratch::new().run(env!("CARGO"), &words);

    let read = |page: &str| fs::read_to_string(target.join("doc/dbgkeep").join(page)).unwrap();
    let index = read("all.html");
    let mut items: Vec<_> = pieces(
        index.split_once("<main>").unwrap().1,
        "<li><a href=\"",
        "</a>",
    )
    .into_iter()
    .map(|(link, _)| link.split_once("\">").unwrap())
    .collect();
    items.sort_by_key(|&(_, path)| (path.contains("::"), path));
    // It is the root's `Module` under a second path.
    let before = items.len();
    items.retain(|&(_, path)| path != "ir::Module");
    assert_eq!(items.len(), before - 1);
    let mut listing = Listing::default();
    for (page, path) in items {
        listing.add_item(path, &read(page));
    }

    let (leaks, undocumented) = (listing.leaks, listing.undocumented);
    assert!(leaks.is_empty(), "unnamed types: {leaks:#?}");
    assert!(undocumented.is_empty(), "undocumented: {undocumented:#?}");
    assert_as_listed("api.txt", &listing.text);
}
