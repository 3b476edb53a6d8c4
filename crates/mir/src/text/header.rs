//! Reads a function's YAML fields, and repairs those that llc prints but cannot read.

use super::ReadError;
use super::documents::Document;
use super::error::Parsed;
use super::scan::{find_outside, lines};
use super::yaml::{self, Mapping, Node, Value};
use crate::model::{DebugValue, Frame, MachineFunction, Operand, Slot, StackObject, Substitution};

const DEBUG_FIELDS: [&str; 3] = [
    "debug-info-variable",
    "debug-info-expression",
    "debug-info-location",
];

pub(super) fn read(document: &Document) -> Parsed<MachineFunction> {
    let root = yaml::parse(&fields_text(document), document.first_line)?;
    let (Value::Mapping(mut fields), position) = (root.value, root.position) else {
        let message = "expected a machine function, which begins with `name:`";
        return Err(ReadError::new(root.position, message));
    };
    if fields.get("name").and_then(Node::text).is_none() {
        return Err(ReadError::new(position, "this function has no `name`"));
    }
    if let Some(body) = fields.remove("body").filter(|body| body.text() != Some("")) {
        return Err(body.error("a body begins on the line after `body: |`"));
    }
    drop_empty_save_points(&mut fields);
    Ok(MachineFunction {
        name: fields.text("name").to_owned(),
        position,
        frame: frame(&fields)?,
        substitutions: substitutions(&fields)?,
        uses_instruction_references: fields.flag("debugInstrRef"),
        // LLVM 20 added `hasFakeUses`, and before it llc always printed `hasEHCatchret`.
        llvm_major: match (fields.get("hasEHCatchret"), fields.get("hasFakeUses")) {
            (Some(_), None) => 19,
            _ => 22,
        },
        fields,
        ..MachineFunction::default()
    })
}

/// The document without its body, on the same lines, as valid YAML.
fn fields_text(document: &Document) -> String {
    let mut text = String::from_utf8_lossy(document.before_body).into_owned();
    if !document.after_body.is_empty() {
        text.extend(std::iter::repeat_n('\n', 1 + lines(document.body).count()));
        text.push_str(&String::from_utf8_lossy(document.after_body));
    }
    bracket_nested_lists(text)
}

/// llc prints `fwdArgRegs` as a list with dashes inside braces, which YAML forbids. This turns it
/// into one with brackets. It also indents what is inside braces, as only LLVM does not demand.
fn bracket_nested_lists(text: String) -> String {
    let mut out = String::with_capacity(text.len() + 64);
    // How many braces and brackets are open, and how many were where a list with dashes began.
    let (mut depth, mut list_depth, mut outer_indent) = (0_usize, None, 0);
    for line in text.split_inclusive('\n') {
        let mut rest = line.trim_start_matches(' ');
        let indent = line.len() - rest.len();
        outer_indent = if depth == 0 { indent } else { outer_indent };
        let indent = if depth == 0 {
            indent
        } else {
            indent.max(outer_indent + 3)
        };
        out.extend(std::iter::repeat_n(' ', indent));
        if let Some(item) = rest.strip_prefix("- ").filter(|_| depth > 0) {
            out.push_str(if list_depth.replace(depth).is_some() {
                ", "
            } else {
                "[ "
            });
            rest = item;
        }
        let (mut quote, mut previous, mut in_comment) = (None, ' ', false);
        for letter in rest.chars() {
            match (letter, quote) {
                _ if in_comment => {}
                ('"', Some('"')) if previous == '\\' => {}
                (_, Some(open)) => quote = quote.filter(|_| letter != open),
                ('\'' | '"', None) if " '[{,".contains(previous) => quote = Some(letter),
                ('#', None) => in_comment = previous == ' ',
                ('{' | '[', None) if depth > 0 || previous == ' ' => depth += 1,
                ('}' | ']' | ',', None) => {
                    if list_depth
                        .take_if(|list_depth| *list_depth == depth)
                        .is_some()
                    {
                        out.push(']');
                    }
                    depth = depth.saturating_sub(usize::from(letter != ','));
                }
                _ => {}
            }
            out.push(letter);
            previous = letter;
        }
    }
    out
}

/// LLVM 22 made these lists. Without the empty ones, both it and LLVM 19 read the file.
fn drop_empty_save_points(fields: &mut Mapping) {
    if let Some(Value::Mapping(info)) = fields.get_mut("frameInfo").map(|node| &mut node.value) {
        info.0.retain(|(key, node)| {
            let is_empty = node.text() == Some("") || node.as_sequence().is_ok_and(<[_]>::is_empty);
            !(is_empty && matches!(&**key, "savePoint" | "restorePoint"))
        });
    }
}

fn section<'f>(fields: &'f Mapping, key: &str) -> Parsed<&'f Mapping> {
    static EMPTY: Mapping = Mapping(Vec::new());
    let node = fields
        .get(key)
        .filter(|node| !matches!(node.value, Value::Null));
    node.map_or(Ok(&EMPTY), Node::as_mapping)
}

fn frame(fields: &Mapping) -> Parsed<Frame> {
    let mut objects = Vec::new();
    for (key, slot) in [
        ("fixedStack", Slot::Fixed as fn(_) -> _),
        ("stack", Slot::Local),
    ] {
        for entry in fields.list(key)? {
            objects.push((stack_object(entry, slot(entry.required("id")?))?, entry));
        }
    }
    objects.sort_by_key(|(object, _)| object.slot);
    if let Some(pair) = objects
        .windows(2)
        .find(|pair| pair[0].0.slot == pair[1].0.slot)
    {
        return Err(pair[1].1.error("another stack object has this `id`"));
    }
    Ok(Frame {
        objects: objects.into_iter().map(|(object, _)| object).collect(),
        size_bytes: section(fields, "frameInfo")?
            .number("stackSize")?
            .unwrap_or(0),
        local_size_bytes: section(fields, "frameInfo")?
            .number("localFrameSize")?
            .unwrap_or(0),
        uses_red_zone: section(fields, "machineFunctionInfo")?.flag("hasRedZone"),
    })
}

fn stack_object(entry: &Node, slot: Slot) -> Parsed<StackObject> {
    let fields = entry.as_mapping()?;
    Ok(StackObject {
        slot,
        offset_bytes: fields.number("offset")?.unwrap_or(0),
        size_bytes: fields.number("size")?.unwrap_or(0),
        is_spill_slot: fields.text("type") == "spill-slot",
        saves_callee_register: !fields.text("callee-saved-register").is_empty(),
        is_variable_sized: fields.text("type") == "variable-sized",
        is_scalable: fields.text("stack-id").starts_with("scalable"),
    })
}

fn substitutions(fields: &Mapping) -> Parsed<Vec<Substitution>> {
    let read = |entry: &Node| {
        Ok(Substitution {
            from: (entry.required("srcinst")?, entry.required("srcop")?),
            to: (entry.required("dstinst")?, entry.required("dstop")?),
            sub_register: entry.required("subreg")?,
        })
    };
    let entries = fields.list("debugValueSubstitutions")?;
    let mut all = entries.iter().map(read).collect::<Parsed<Vec<_>>>()?;
    all.sort_by_key(|substitution| substitution.from);
    Ok(all)
}

/// Where variables share a stack object, llc runs their nodes together: `'!7!9'`. Each after the
/// first gets an object of its own at the same offset. While offsets are still to be chosen that
/// would change the frame, so then it gets a `DBG_VALUE` at the function's entry.
pub(super) fn separate_shared_slots(function: &mut MachineFunction) {
    let info = section(&function.fields, "frameInfo");
    let is_laid_out = info.is_ok_and(|info| info.flag("isCalleeSavedInfoValid"));
    for (key, new_slot) in [
        ("fixedStack", Slot::Fixed as fn(_) -> _),
        ("stack", Slot::Local),
    ] {
        let mut entries = take_entries(&mut function.fields, key);
        let id_of = |entry: &Node| entry.required::<u32>("id").unwrap_or_default();
        let mut last_id = entries.iter().map(id_of).max().unwrap_or(0);
        for index in 0..entries.len() {
            let slot = new_slot(id_of(&entries[index]));
            for nodes in take_extra_variables(&mut entries[index]) {
                if is_laid_out && last_id < u32::MAX {
                    last_id += 1;
                    entries.push(with_variable(entries[index].clone(), last_id, nodes));
                } else {
                    declare_at_entry(function, slot, &nodes);
                }
            }
        }
        if !entries.is_empty() {
            function.fields.replace(key, Value::Sequence(entries));
        }
    }
}

fn take_entries(fields: &mut Mapping, key: &str) -> Vec<Node> {
    match fields.get_mut(key).map(|node| &mut node.value) {
        Some(Value::Sequence(entries)) => std::mem::take(entries),
        _ => Vec::new(),
    }
}

/// Leaves the entry its first variable, and returns the nodes of each other one.
fn take_extra_variables(entry: &mut Node) -> Vec<[Box<str>; 3]> {
    let Value::Mapping(fields) = &mut entry.value else {
        return Vec::new();
    };
    if fields
        .text(DEBUG_FIELDS[0])
        .rfind('!')
        .is_none_or(|at| at == 0)
    {
        return Vec::new();
    }
    let [variables, expressions, locations] = DEBUG_FIELDS.map(|key| split_nodes(fields.text(key)));
    let triples = variables.into_iter().zip(expressions).zip(locations);
    let mut triples =
        triples.map(|((variable, expression), location)| [variable, expression, location]);
    for (key, node) in DEBUG_FIELDS
        .into_iter()
        .zip(triples.next().into_iter().flatten())
    {
        fields.replace(key, Value::Quoted(node));
    }
    triples.collect()
}

fn split_nodes(mut text: &str) -> Vec<Box<str>> {
    let mut nodes = Vec::new();
    while let Some(first) = text.find('!') {
        let after = &text.as_bytes()[first + 1..];
        let end = first + 1 + find_outside(after, |rest| rest[0] == b'!').unwrap_or(after.len());
        nodes.push(text[..end].into());
        text = &text[end..];
    }
    nodes
}

fn with_variable(mut entry: Node, id: u32, nodes: [Box<str>; 3]) -> Node {
    if let Value::Mapping(fields) = &mut entry.value {
        fields.replace("id", Value::Plain(id.to_string().into()));
        for (key, node) in DEBUG_FIELDS.into_iter().zip(nodes) {
            fields.replace(key, Value::Quoted(node));
        }
    }
    entry
}

fn declare_at_entry(function: &mut MachineFunction, slot: Slot, nodes: &[Box<str>; 3]) {
    let [variable, expression, location] = nodes
        .each_ref()
        .map(|node| function.add_symbol(node.as_bytes()));
    let value = DebugValue {
        variable,
        expression,
        is_indirect: true,
        operands: &[Operand::Slot(slot)],
    };
    let instruction = function.new_debug_value(value, Some(location));
    if let Some(entry) = function.blocks.first_mut() {
        entry.instructions.insert(0, instruction);
    }
}
