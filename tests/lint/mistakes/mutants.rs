//! Every way to change one field, operand or attachment of a module's debug info.

use std::ops::Range;

const TAGS: &str = "member pointer_type reference_type typedef const_type inheritance \
                    array_type structure_type union_type enumeration_type";
const ENCODINGS: &str = "signed unsigned float boolean address complex_float UTF";
const FLAGS: &str = "FwdDecl Artificial StaticMember BitField Vector ObjectPointer BigEndian";
const EXPRESSIONS: &[&str] = &[
    "",
    "DW_OP_deref",
    "DW_OP_deref, DW_OP_deref",
    "DW_OP_stack_value",
    "DW_OP_deref, DW_OP_stack_value",
    "DW_OP_plus_uconst, 4",
    "DW_OP_plus",
    "DW_OP_LLVM_fragment, 0, 16",
    "DW_OP_LLVM_fragment, 0, 0",
    "DW_OP_LLVM_arg, 0",
    "DW_OP_LLVM_arg, 2, DW_OP_stack_value",
    "DW_OP_LLVM_implicit_pointer",
    "DW_OP_LLVM_tag_offset, 1",
    "DW_OP_push_object_address",
    "DW_OP_deref_size, 16, DW_OP_stack_value",
    "DW_OP_constu, 1, DW_OP_swap, DW_OP_xderef",
];

pub struct Mutant {
    pub text: String,
    /// The line as it was, and as it is now.
    pub lines: [String; 2],
    /// The field's name, or `operand`, `expression`, `variable`, `location`, `kind`, `member`, `dbg` or `record`.
    pub part: String,
    /// What stands there now. It is empty if the part was taken out.
    pub value: String,
}

/// A part of a line, the range to replace, and the new text with its lead-in.
struct Edit(String, Range<usize>, String);

pub fn mutants(sound: &str) -> Vec<Mutant> {
    let module = Sound(sound);
    let (mut all, mut start) = (Vec::new(), 0);
    for line in sound.lines() {
        for Edit(part, range, new) in module.edits(line) {
            let changed = [&line[..range.start], &new, &line[range.end..]].concat();
            let value = new.rsplit(": ").next().unwrap().to_owned();
            if changed != line {
                all.push(Mutant {
                    text: [&sound[..start], &changed, &sound[start + line.len()..]].concat(),
                    lines: [line.to_owned(), changed],
                    part,
                    value,
                });
            }
        }
        start += line.len() + 1;
    }
    all
}

struct Sound<'t>(&'t str);

impl Sound<'_> {
    fn edits(&self, line: &str) -> Vec<Edit> {
        if line.trim_start().starts_with("#dbg_") {
            self.of_record(line)
        } else if line.starts_with('!') && line.contains(" !DI") {
            self.of_node(line)
        } else if line.starts_with('!') {
            self.of_tuple(line)
        } else {
            self.of_attachment(line)
        }
    }

    fn of_node(&self, line: &str) -> Vec<Edit> {
        let (fields, mut edits) = (items(line, '('), Vec::new());
        for (index, range) in fields.iter().enumerate() {
            let (field, old) = line[range.clone()].split_once(": ").unwrap();
            edits.push(Edit(field.into(), with_comma(&fields, index), "".into()));
            let with = |new| Edit(field.into(), range.clone(), format!("{field}: {new}"));
            edits.extend(self.values(field, old).into_iter().map(with));
        }
        let end = line.len() - 1;
        let flag = |name| Edit("flags".into(), end..end, format!(", flags: DIFlag{name}"));
        edits.extend(FLAGS.split(' ').map(flag));
        edits
    }

    fn values(&self, field: &str, old: &str) -> Vec<String> {
        let named = |prefix: &str, names: &str| {
            let names = names.split_whitespace();
            names.map(|name| format!("{prefix}{name}")).collect()
        };
        match (field, old.parse::<u64>()) {
            ("tag", _) => named("DW_TAG_", TAGS),
            ("encoding", _) => named("DW_ATE_", ENCODINGS),
            ("language", _) => named("DW_LANG_", "C99 Fortran90 Rust Mips_Assembler"),
            ("emissionKind", _) => named("", "NoDebug LineTablesOnly DebugDirectivesOnly"),
            ("spFlags", _) => named("", "0 DISPFlagDefinition"),
            ("expr", _) => expressions(),
            ("extraData", _) => named("", "null !{}"),
            (_, Ok(number)) => {
                let mut numbers = vec![0, number / 8, number / 2, number + 1, number * 2];
                numbers.dedup();
                numbers.iter().map(u64::to_string).collect()
            }
            _ if old.starts_with('"') => named("", "\"\""),
            _ if old.starts_with('!') => [self.kin(old), named("", "null")].concat(),
            _ => named("", "true false"),
        }
    }

    fn of_tuple(&self, line: &str) -> Vec<Edit> {
        let (members, mut edits) = (items(line, '{'), Vec::new());
        for (index, range) in members.iter().enumerate() {
            edits.push(Edit(
                "member".into(),
                with_comma(&members, index),
                "".into(),
            ));
            let others = match &line[range.clone()] {
                "i32 5" => [0, 1, 2, 4, 6].map(|it| format!("i32 {it}")).into(),
                // A bare type in place of a member is what Julia writes.
                old => [self.kin(old), vec!["!30".into(), "null".into()]].concat(),
            };
            let with = |new| Edit("member".into(), range.clone(), new);
            edits.extend(others.into_iter().map(with));
        }
        edits
    }

    fn of_record(&self, line: &str) -> Vec<Edit> {
        let [operand, variable, expression, location] = &items(line, '(')[..] else {
            panic!("{line}");
        };
        let kind = line.find('#').unwrap()..line.find('(').unwrap();
        let kinds = ["#dbg_value", "#dbg_declare", "#dbg_declare_value"];
        let [variables, locations] = [variable, location].map(|it| self.kin(&line[it.clone()]));
        let parts = [
            ("record", 0..line.len(), vec![String::new()]),
            ("kind", kind, kinds.map(String::from).into()),
            ("operand", operand.clone(), self.operands()),
            ("variable", variable.clone(), variables),
            ("expression", expression.clone(), expressions()),
            ("location", location.clone(), locations),
        ];
        let edits = parts.into_iter().flat_map(|(part, range, values)| {
            (values.into_iter()).map(move |new| Edit(part.into(), range.clone(), new))
        });
        edits.collect()
    }

    fn of_attachment(&self, line: &str) -> Vec<Edit> {
        let edit = |range, new| Edit("dbg".into(), range, new);
        let Some((before, after)) = line.split_once(" !dbg ") else {
            let is_argument_store = line.contains("store") && line.contains(".in,");
            let located = edit(line.len()..line.len(), ", !dbg !11".into());
            return Vec::from_iter(is_argument_store.then_some(located));
        };
        let old = after.trim_end_matches(" {");
        let start = line.len() - after.len();
        let node = start..start + old.len();
        let removal = edit(before.trim_end_matches(',').len()..node.end, "".into());
        let others = self.kin(old).into_iter().map(|new| edit(node.clone(), new));
        others.chain([removal]).collect()
    }

    /// The nodes that could stand in place of `node`: all types for a type, all scopes for a scope.
    fn kin(&self, node: &str) -> Vec<String> {
        fn family(content: &str) -> &str {
            let kind = content.trim_start_matches("distinct ");
            match kind.split(['(', '{']).next().unwrap() {
                _ if kind.contains("DW_TAG_member") => "member",
                "!DIBasicType" | "!DIDerivedType" | "!DICompositeType" => "type",
                "!DISubprogram" | "!DILexicalBlock" | "!DICompileUnit" | "!DIFile" => "scope",
                other => other,
            }
        }
        let nodes = || {
            let definitions = self.0.lines().filter_map(|line| line.split_once(" = "));
            definitions.filter(|(name, _)| name.starts_with('!') && !name.contains('.'))
        };
        let wanted = nodes().find(|it| it.0 == node).map(|it| family(it.1));
        let kin = nodes().filter(|it| Some(family(it.1)) == wanted);
        kin.map(|it| it.0.to_owned()).collect()
    }

    /// What any record names, the arguments, and some constants.
    fn operands(&self) -> Vec<String> {
        let operands_in = |line: &str| {
            let wanted = match line {
                _ if line.contains("#dbg_") => 1,
                _ if line.starts_with("define") => usize::MAX,
                _ => return Vec::new(),
            };
            let ranges = items(line, '(').into_iter().take(wanted);
            ranges.map(|range| line[range].to_owned()).collect()
        };
        let mut operands: Vec<String> = self.0.lines().flat_map(operands_in).collect();
        operands.extend(["ptr null", "ptr poison", "ptr @start"].map(String::from));
        operands.sort();
        operands.dedup();
        operands
    }
}

fn expressions() -> Vec<String> {
    let written = |ops| format!("!DIExpression({ops})");
    EXPRESSIONS.iter().map(written).collect()
}

/// The items of the first list in a line that opens with `bracket`.
fn items(line: &str, bracket: char) -> Vec<Range<usize>> {
    let mut start = line.find(bracket).unwrap() + 1;
    let (mut depth, mut ranges) = (0, Vec::new());
    for (at, byte) in line.bytes().enumerate().skip(start) {
        match byte {
            b',' | b')' | b'}' if depth == 0 => {
                ranges.extend((start < at).then_some(start..at));
                start = at + 2;
                if byte != b',' {
                    break;
                }
            }
            b'(' | b'{' => depth += 1,
            b')' | b'}' => depth -= 1,
            _ => {}
        }
    }
    ranges
}

fn with_comma(items: &[Range<usize>], index: usize) -> Range<usize> {
    match (index.checked_sub(1), items.get(index + 1)) {
        (Some(previous), _) => items[previous].end..items[index].end,
        (None, Some(next)) => items[index].start..next.start,
        (None, None) => items[index].clone(),
    }
}
