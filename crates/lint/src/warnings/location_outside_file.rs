//! `location-outside-file`: its page, its check and its fix.

use std::cell::OnceCell;

use dbgkeep_ir::{Field, IdMap, Location, MdId, Module, Node, NodeKind};

use super::source_files::{SourceFile, Trust};
use crate::context::{Context, count, field_place};
use crate::finding::Report;
use crate::rule::Check;
use crate::{Rule, Safety};

pub(super) static RULE: Rule =
    Rule::warning("location-outside-file", Check::Module(check), PAGE).with_fix(Safety::Safe);

const PAGE: &str = r#"
A location names a line or a column that its file does not have.

The line is usually right for another file. LLVM 16 to 19 make such locations when they merge code from an included
file. The debugger stops at a line that does not exist, or at an unrelated one, and profiles blame it.

The source is looked for under the path in its `DIFile`; a relative one counts from the input's folder, then from the
current one. A file that cannot be read or does not match its checksum is skipped. Lines that a `#line` directive could
have given are accepted, and columns are checked only in a file that has a checksum and no such directive.

The fix makes it line 0, "no particular line". It is safe where a checksum shows that the file is the one that was compiled.

```diff
 !1 = !DIFile(filename: "a.c", directory: ".", source: "void f(void) {\0A  int x = 0;\0A}\0A")
-!6 = !DILocation(line: 70, column: 7, scope: !5)
+!6 = !DILocation(line: 2, column: 7, scope: !5)
```
"#;

fn check(cx: &Context<'_>, report: &mut Report) {
    let metadata = &cx.module.metadata;
    let (mut sources, module_sources) = (Sources::new(cx), OnceCell::new());
    for id in metadata.ids().filter(|&id| cx.reach.is_verified(id)) {
        let Some(location) = metadata.location(id).filter(|it| it.line != 0) else {
            continue;
        };
        let Some((file, source)) = sources.of_scope(location.scope) else {
            continue;
        };
        let line_bytes = source.line_bytes(location.line);
        // A location may be that of the line's end, or just past it.
        if line_bytes.is_some_and(|bytes| u32::from(location.column) <= bytes.saturating_add(2)) {
            continue;
        }
        let trust = source.trust(cx, *file, &module_sources);
        let (fault, focus) = match (line_bytes, trust) {
            (_, Trust::None) | (Some(_), Trust::UpTo(_)) => continue,
            (None, Trust::UpTo(last)) if u64::from(location.line) <= last => continue,
            (None, _) => (
                format!("the file has {}", count(source.line_count(), "line")),
                "line:",
            ),
            (Some(bytes), _) => (
                format!("that line has {}", count(bytes, "character")),
                "column:",
            ),
        };
        let safety = if trust == Trust::Exact {
            Safety::Safe
        } else {
            Safety::Unsafe
        };
        report
            .at_node(cx, cx.module.node(id), format!("a location is at {}, but {fault}", position(*file, location)))
            .focus(focus)
            .see(field_place(cx.module.node(location.scope), Field::File), "the file is that of its scope")
            .effect("the debugger stops at a line that the code did not come from, or cannot show the line at all")
            .help("if the line is in another file, give it a `DILexicalBlockFile` of that file as its scope; if it is unknown, use line 0")
            .fix_module(safety, move |module| forget_line(module, id));
    }
}

fn position(file: Node<'_>, location: &Location) -> String {
    let name = String::from_utf8_lossy(file.text(Field::Filename).unwrap_or_default());
    match location.column {
        0 => format!("{name}:{}", location.line),
        column => format!("{name}:{}:{column}", location.line),
    }
}

fn forget_line(module: &mut Module, id: MdId) {
    if let Some(mut location) = module.metadata.location(id).copied() {
        (location.line, location.column) = (0, 0);
        module.metadata.set_location(id, location);
    }
}

/// Reads each file when a location first needs it.
struct Sources<'c> {
    cx: &'c Context<'c>,
    /// For a scope or a file, its place in `files`; 0 if that is not known yet.
    places: IdMap<MdId, u32>,
    files: Vec<Option<(Node<'c>, SourceFile)>>,
}

impl<'c> Sources<'c> {
    /// The place of whatever has no file.
    const NO_FILE: u32 = 1;

    fn new(cx: &'c Context<'c>) -> Self {
        let places = IdMap::filled(cx.module.metadata.ids().len(), 0);
        Self {
            cx,
            places,
            files: vec![None, None],
        }
    }

    #[inline]
    fn of_scope(&mut self, scope: MdId) -> Option<&(Node<'c>, SourceFile)> {
        if self.places[scope] == 0 {
            let file = self.cx.module.node(scope).child(Field::File);
            let file = file.filter(|file| file.kind() == NodeKind::File);
            self.places[scope] = file.map_or(Self::NO_FILE, |file| self.place_of(file));
        }
        self.files[self.places[scope] as usize].as_ref()
    }

    fn place_of(&mut self, file: Node<'c>) -> u32 {
        if self.places[file.id()] == 0 {
            self.places[file.id()] = self.files.len() as u32;
            self.files
                .push(SourceFile::read(self.cx, file).map(|source| (file, source)));
        }
        self.places[file.id()]
    }
}
