//! Values as text: scalars as gdb prints them, and the rest as the source would write it.

use std::fmt::Write;

use dbgkeep_dwarf::{Part, PartKind};
use dbgkeep_ir::debug::vocabulary::{DW_ATE_signed, DW_ATE_signed_char, DW_TAG_inheritance};
use dbgkeep_ir::{Field, Module, Node, NodeKind};

use super::types::{
    Form, Item, MAX_DEPTH, argument_of, library_of, name_of, number_in, underlying,
};
use crate::reasons::Gap;
use crate::run::{Byte, Run, World};

/// gdb's own limit.
const MAX_ELEMENTS: u64 = 200;
const MIN_REPEATS: usize = 10;
/// A value is cut short after so many characters.
const MAX_TEXT_BYTES: usize = 4096;
const UNKNOWN: &str = "<unknown>";

/// Reads values in a run's memory.
pub struct Viewer<'a, 'm> {
    pub run: &'a mut Run,
    pub world: &'m World<'m>,
    pub module: &'m Module,
    pub is_rust: bool,
}

/// A text that is being written, and what its scalars were like.
#[derive(Default)]
pub struct Text {
    pub text: String,
    pub has_known: bool,
    /// Why a scalar is missing. That one is unassigned counts least.
    pub gap: Option<Gap>,
}

/// Values that lie one after another.
pub struct Sequence<'m> {
    pub first: Item<'m>,
    pub length: u64,
    pub stride: u64,
    pub is_text: bool,
}

impl<'m> Viewer<'_, 'm> {
    /// The bits of a scalar, a pointer or an enumeration.
    pub fn bits(&mut self, item: Item) -> Result<u128, Gap> {
        let size_bits = match item.form() {
            Form::Scalar(PartKind::Extended) => 80,
            _ => item.size_bits().min(128) as u32,
        };
        self.read(item.address, item.bits.map_or(0, |it| it.0), size_bits)
    }

    pub fn is_signed(item: Item) -> bool {
        let base = match item.form() {
            Form::Enumeration => item.ty.child(Field::BaseType).and_then(underlying),
            _ => Some(item.ty),
        };
        base.and_then(|it| it.unsigned(Field::Encoding))
            .is_some_and(|it| [DW_ATE_signed, DW_ATE_signed_char].contains(&it))
    }

    /// The same with its members, if its unit only declares its class.
    pub fn defined(&self, item: Item<'m>) -> Item<'m> {
        let class =
            matches!(item.form(), Form::Opaque).then(|| self.world.binary.class_for(item.ty));
        Item {
            ty: class.flatten().unwrap_or(item.ty),
            ..item
        }
    }

    /// What a pointer or a reference leads to.
    pub fn target(&mut self, pointer: Item<'m>) -> Result<Item<'m>, Gap> {
        let (Form::Pointer(Some(ty)) | Form::Reference(Some(ty))) = pointer.form() else {
            return Err(Gap::NotInScope);
        };
        let target = Item::new(ty, self.bits(pointer)? as u64).ok_or(Gap::NotInScope)?;
        Ok(self.defined(target))
    }

    /// The variant that a Rust enum holds. `Ok(None)` for another type.
    pub fn variant(&mut self, item: Item<'m>) -> Result<Option<(Node<'m>, Item<'m>)>, Gap> {
        let Some(part) = item.variant_part() else {
            return Ok(None);
        };
        let variants = || part.children(Field::Elements);
        let tag_of = |variant| number_in(variant, Field::ExtraData, self.module);
        let chosen = match part
            .child(Field::Discriminator)
            .and_then(|it| item.member(it))
        {
            Some(tag) => {
                let (value, mask) = (
                    self.bits(tag)?,
                    u128::MAX >> (128 - tag.size_bits().clamp(1, 128)),
                );
                let tagged = variants().find(|&it| tag_of(it).is_some_and(|it| it & mask == value));
                tagged.or_else(|| variants().find(|&it| tag_of(it).is_none()))
            }
            // Only one can exist, and the others have no values.
            None => {
                variants().max_by_key(|&it| item.member(it).is_some_and(|it| is_inhabited(it, 0)))
            }
        };
        chosen
            .and_then(|it| Some((it, item.member(it)?)))
            .map(Some)
            .ok_or(Gap::NotAssigned)
    }

    /// The elements of an array, or of a string, a slice or a vector of the standard libraries.
    pub fn sequence(&mut self, item: Item<'m>) -> Result<Option<Sequence<'m>>, Gap> {
        if matches!(item.form(), Form::Array) {
            let sequence = |(first, length, stride)| Sequence {
                first,
                length,
                stride,
                is_text: !self.is_rust && is_character(first),
            };
            return Ok(item.elements().map(sequence));
        }
        let (name, library) = (name_of(item.ty), library_of(item.ty));
        let is_rust = self.is_rust;
        let mut word = |offset: u64| {
            self.read(item.address.wrapping_add(offset), 0, 64)
                .map(|it| it as u64)
        };
        let offset = |field: Option<Item>| Some(field?.address.wrapping_sub(item.address));
        let pointee = |field: Option<Item<'m>>| underlying(field?.ty.child(Field::BaseType)?);
        let is_string = |name: &str| {
            name == "str"
                || name.ends_with(" str")
                || name.ends_with("&str")
                || name.contains("<str")
        };
        // The type of an element, and the offsets of the pointer and of the length.
        let layout = match (library, name.split('<').next().unwrap_or(name)) {
            _ if is_rust
                && item.fields().count() == 2
                && let Some(pointer) = item.field("data_ptr") =>
            {
                (
                    pointee(Some(pointer)),
                    offset(Some(pointer)),
                    offset(item.field("length")),
                    is_string(name),
                )
            }
            ("alloc", "String") if let Some(bytes) = item.field("vec") => {
                return Ok(self.sequence(bytes)?.map(|it| Sequence {
                    is_text: true,
                    ..it
                }));
            }
            ("alloc", "Vec") => (
                argument_of(item.ty, 0),
                offset(item.first_pointer(0)),
                offset(item.field("len")),
                false,
            ),
            ("std", "basic_string")
                if name.starts_with("basic_string<char,")
                    && item.ty.scope().map(name_of) == Some("__cxx11") =>
            {
                // The library's own unit describes it, so its layout is not in this one.
                let first = Item {
                    address: word(0)?,
                    bits: Some((0, 8)),
                    ..item
                };
                return Ok(Some(Sequence {
                    first,
                    length: word(8)?,
                    stride: 1,
                    is_text: true,
                }));
            }
            ("std", "basic_string_view") if name.starts_with("basic_string_view<char,") => (
                pointee(item.field("_M_str")),
                offset(item.field("_M_str")),
                offset(item.field("_M_len")),
                true,
            ),
            ("std", "vector")
                if !name.starts_with("vector<bool")
                    && let Some(element) = argument_of(item.ty, 0) =>
            {
                let (start, stride) = (word(0)?, element.size_bits().unwrap_or(0) / 8);
                let length = word(8)?.wrapping_sub(start).checked_div(stride);
                let sequence = |(first, length)| Sequence {
                    first,
                    length,
                    stride,
                    is_text: false,
                };
                return Ok(Item::new(element, start).zip(length).map(sequence));
            }
            _ => return Ok(None),
        };
        let (Some(element), Some(pointer), Some(length), is_text) = layout else {
            return Ok(None);
        };
        let (first, length) = (Item::new(element, word(pointer)?), word(length)?);
        Ok(first.map(|first| Sequence {
            first,
            length,
            stride: first.size_bits() / 8,
            is_text,
        }))
    }

    pub fn print(&mut self, item: Item<'m>) -> Text {
        let mut text = Text::default();
        self.write(item, &mut text, 0);
        text
    }

    /// Why one of the scalars that are stored in a value itself is unknown, if one is.
    pub fn gap_in(&mut self, item: Item<'m>, depth: usize) -> Option<Gap> {
        let item = self.defined(item);
        let parts: Vec<_> = match (item.form(), self.variant(item)) {
            (_, Err(gap)) => return Some(gap).filter(|it| *it != Gap::NotAssigned || depth == 0),
            _ if depth > MAX_DEPTH => return Some(Gap::Operation),
            (_, Ok(Some((_, variant)))) => vec![variant],
            (Form::Record, _) => item.fields().map(|it| it.1).collect(),
            (Form::Array, _) if let Some((first, length, stride)) = item.elements() => (0..length
                .min(1 << 16))
                .map(|it| first.moved(it * stride))
                .collect(),
            (Form::Array | Form::Opaque, _) => {
                let mut bytes = 0..item.size_bits() / 8;
                return bytes.find_map(|it| {
                    self.read(item.address + it, 0, 8)
                        .err()
                        .filter(|it| *it != Gap::NotAssigned)
                });
            }
            _ => {
                return self
                    .bits(item)
                    .err()
                    .filter(|it| *it != Gap::NotAssigned || depth == 0);
            }
        };
        parts.into_iter().find_map(|it| self.gap_in(it, depth + 1))
    }

    fn read(&mut self, address: u64, skipped_bits: u32, size_bits: u32) -> Result<u128, Gap> {
        let bytes =
            &mut [Byte::UNKNOWN; 16][..(skipped_bits + size_bits).div_ceil(8).min(16) as usize];
        self.run
            .memory
            .read(self.world, address, bytes)
            .map_err(|_| Gap::BadAddress)?;
        let gather = |part: fn(&Byte) -> u8| {
            let whole = bytes
                .iter()
                .rev()
                .fold(0, |all, it| all << 8 | u128::from(part(it)));
            whole >> skipped_bits & u128::MAX.checked_shr(128 - size_bits).unwrap_or(0)
        };
        match (gather(|it| it.missing), &self.run.gap) {
            (0, _) => Ok(gather(|it| it.value)),
            (_, Some(gap)) if !bytes.contains(&Byte::UNASSIGNED) => Err(gap.clone()),
            _ => Err(Gap::NotAssigned),
        }
    }

    fn write(&mut self, item: Item<'m>, out: &mut Text, depth: usize) {
        if depth > MAX_DEPTH / 2 || out.text.len() > MAX_TEXT_BYTES {
            return out.text.push_str("...");
        }
        if let Err(gap) = self.write_known(self.defined(item), out, depth) {
            out.note(gap);
            out.text.push_str(UNKNOWN);
        }
    }

    fn write_known(&mut self, item: Item<'m>, out: &mut Text, depth: usize) -> Result<(), Gap> {
        if let Some(sequence) = self.sequence(item)? {
            let is_array = matches!(item.form(), Form::Array);
            out.has_known |= !is_array || sequence.length == 0;
            match sequence.is_text {
                true => self.write_text(sequence.first.address, sequence.length, is_array, out)?,
                false => self.write_elements(sequence, out, depth),
            }
            return Ok(());
        }
        if let Some(entries) = self.hash_entries(item)? {
            out.known("{");
            for (index, entry) in entries.iter().take(MAX_ELEMENTS as usize).enumerate() {
                out.text.push_str(if index == 0 { "" } else { ", " });
                // A set is a map whose values take no room.
                for (index, (_, part)) in
                    entry.fields().filter(|it| it.1.size_bits() > 0).enumerate()
                {
                    out.text.push_str(if index == 0 { "" } else { ": " });
                    self.write(part, out, depth + 1);
                }
                if out.text.len() > MAX_TEXT_BYTES {
                    break;
                }
            }
            out.text.push_str(
                if out.text.len() > MAX_TEXT_BYTES || entries.len() > MAX_ELEMENTS as usize {
                    "...}"
                } else {
                    "}"
                },
            );
            return Ok(());
        }
        match item.form() {
            Form::Scalar(_) if item.size_bits() == 0 => out.known("()"),
            Form::Scalar(kind) => {
                let mut bits = self.bits(item)?;
                if item.size_bits() == 64
                    && self.run.memory.object_at(self.world, bits as u64).is_some()
                {
                    bits = self
                        .run
                        .memory
                        .real_address(self.world, bits as u64)
                        .ok_or(Gap::Address)?
                        .into();
                }
                out.known(&Part::whole(kind, item.size_bits() as u32).format(bits));
            }
            Form::Enumeration => {
                let (bits, size_bits) = (self.bits(item)?, item.size_bits().clamp(1, 128) as u32);
                let is_it = |it: &Node| {
                    number_in(*it, Field::Value, self.module)
                        .is_some_and(|it| (it ^ bits) << (128 - size_bits) == 0)
                };
                let kind = if Self::is_signed(item) {
                    PartKind::Signed
                } else {
                    PartKind::Unsigned
                };
                let name = item
                    .ty
                    .children(Field::Elements)
                    .find(is_it)
                    .map(|it| name_of(it).to_owned());
                out.known(&name.unwrap_or_else(|| Part::whole(kind, size_bits).format(bits)));
            }
            Form::Pointer(target) => self.write_pointer(item, target, out, depth)?,
            Form::Reference(_) => {
                let address = self.bits(item)? as u64;
                if let Some(real) = self.real(address) {
                    out.known(&format!("@{real:#x}: "));
                }
                match self.target(item) {
                    Ok(target) => self.write(target, out, depth + 4),
                    Err(_) => out.text.push_str("..."),
                }
            }
            Form::Record => match self.variant(item)? {
                Some((name, variant)) => {
                    out.has_known = true;
                    self.write_fields(name_of(name), variant, out, depth);
                }
                None => self.write_fields(name_of(item.ty), item, out, depth),
            },
            Form::Opaque if item.ty.kind() == NodeKind::CompositeType => {
                out.known("<incomplete type>")
            }
            Form::Array | Form::Opaque => return Err(Gap::NotDescribed),
        }
        Ok(())
    }

    /// The first pairs of Rust's `HashMap` or `HashSet`. They lie below the table's control bytes, of
    /// which one has its top bit clear for each pair that is in use.
    fn hash_entries(&mut self, item: Item<'m>) -> Result<Option<Vec<Item<'m>>>, Gap> {
        const MAX_BUCKETS: u64 = 1 << 16;
        let parts = || {
            let is_hashed = library_of(item.ty) == "std" && name_of(item.ty).starts_with("Hash");
            let base = item.field("base").filter(|_| is_hashed)?;
            let table = base.field("map").unwrap_or(base).field("table")?;
            let inner = table.field("table")?;
            Some((
                argument_of(table.ty, 0)?,
                inner.field("ctrl")?.first_pointer(0)?,
                inner.field("bucket_mask")?,
            ))
        };
        let Some((pair, control, mask)) = parts() else {
            return Ok(None);
        };
        let (control, last) = (self.bits(control)? as u64, self.bits(mask)? as u64);
        let (stride, mut entries) = (pair.size_bits().unwrap_or(0) / 8, Vec::new());
        for index in 0..=last.min(MAX_BUCKETS) {
            if self.read(control.wrapping_add(index), 7, 1)? == 0 {
                entries.extend(Item::new(
                    pair,
                    control.wrapping_sub((index + 1).wrapping_mul(stride)),
                ));
            }
        }
        Ok(Some(entries))
    }

    fn real(&self, address: u64) -> Option<u64> {
        match crate::run::is_synthetic(address) {
            true => self.run.memory.real_address(self.world, address),
            false => Some(address),
        }
    }

    fn write_pointer(
        &mut self,
        item: Item<'m>,
        target: Option<Node<'m>>,
        out: &mut Text,
        depth: usize,
    ) -> Result<(), Gap> {
        let address = self.bits(item)? as u64;
        let target = target
            .and_then(|it| Item::new(it, address))
            .filter(|_| address != 0);
        let (real, name) = (self.real(address), name_of(item.ty));
        // Inside a Rust value, a reference or a box stands for what it leads to.
        if let Some(target) = target.filter(|_| {
            depth > 0 && (name.starts_with('&') || name.starts_with("alloc::boxed::Box<"))
        }) {
            out.known(if name.starts_with('&') { "&" } else { "" });
            self.write(target, out, depth + 4);
            return Ok(());
        }
        let mut string = Text::default();
        let has_string = target.is_some_and(|it| {
            !self.is_rust && is_character(it) && self.write_c_string(address, &mut string).is_ok()
        });
        out.known(&match (real, has_string) {
            (Some(real), true) => format!("{real:#x} {}", string.text),
            (None, true) => string.text,
            (Some(real), false) => format!("{real:#x}"),
            (None, false) => "<synthetic pointer>".to_owned(),
        });
        let function = self
            .world
            .binary
            .symbols
            .target_at(address.wrapping_sub(self.world.load_bias));
        if let Some(name) = function.as_ref().and_then(|it| it.names.first()) {
            let demangled = dbgkeep_dwarf::demangle(name.as_bytes());
            write!(out.text, " <{}>", demangled.as_ref().unwrap_or(name)).ok();
        }
        Ok(())
    }

    fn write_c_string(&mut self, address: u64, out: &mut Text) -> Result<(), Gap> {
        self.read(address, 0, 8)?;
        let is_nul = |&offset: &u64| self.read(address + offset, 0, 8) == Ok(0);
        let length = (0..=MAX_ELEMENTS).find(is_nul).unwrap_or(u64::MAX);
        self.write_text(address, length, false, out)
    }

    /// An array's text ends where only NULs and bytes without a value follow.
    fn write_text(
        &mut self,
        address: u64,
        length: u64,
        is_array: bool,
        out: &mut Text,
    ) -> Result<(), Gap> {
        let each =
            (0..length.min(MAX_ELEMENTS)).map(|it| self.read(address.wrapping_add(it), 0, 8));
        let mut each: Vec<_> = each.collect();
        let mut is_cut = length > MAX_ELEMENTS;
        if let Some(end) = each.iter().position(Result::is_err) {
            let gap = each[end].clone().err().unwrap_or(Gap::NotAssigned);
            if end == 0 {
                return Err(gap);
            }
            is_cut = !is_array || each[end - 1] != Ok(0);
            out.note(gap);
            each.truncate(end);
        }
        let mut bytes: Vec<u8> = each.into_iter().flatten().map(|it| it as u8).collect();
        while is_array && bytes.last() == Some(&0) {
            bytes.pop();
        }
        out.known("\"");
        for chunk in bytes.utf8_chunks() {
            for character in chunk.valid().chars() {
                match character {
                    '"' | '\\' | '\n' | '\t' | '\r' => out.text.extend(character.escape_default()),
                    _ if character.is_control() => {
                        let mut encoded = [0; 4];
                        character
                            .encode_utf8(&mut encoded)
                            .bytes()
                            .for_each(|it| out.octal(it));
                    }
                    _ => out.text.push(character),
                }
            }
            chunk.invalid().iter().for_each(|&it| out.octal(it));
        }
        out.text.push_str(if is_cut { "\"..." } else { "\"" });
        Ok(())
    }

    fn write_elements(&mut self, sequence: Sequence<'m>, out: &mut Text, depth: usize) {
        let (mut texts, mut room) = (Vec::new(), MAX_TEXT_BYTES.saturating_sub(out.text.len()));
        for index in 0..sequence.length.min(MAX_ELEMENTS) {
            let mut element = Text::default();
            self.write(
                sequence.first.moved(index.wrapping_mul(sequence.stride)),
                &mut element,
                depth + 1,
            );
            out.has_known |= element.has_known;
            element.gap.into_iter().for_each(|it| out.note(it));
            let is_repeat = texts.last() == Some(&element.text);
            room = room.saturating_sub(if is_repeat { 0 } else { element.text.len() });
            texts.push(element.text);
            if room == 0 {
                break;
            }
        }
        let runs = texts
            .chunk_by(|left, right| left == right)
            .map(|run| match run.len() {
                count @ MIN_REPEATS.. => format!("{} <repeats {count} times>", run[0]),
                _ => run.join(", "),
            });
        let (open, close) = if self.is_rust { ('[', ']') } else { ('{', '}') };
        let rest = if (texts.len() as u64) < sequence.length {
            "..."
        } else {
            ""
        };
        write!(
            out.text,
            "{open}{}{rest}{close}",
            runs.collect::<Vec<_>>().join(", ")
        )
        .ok();
    }

    fn write_fields(&mut self, name: &str, item: Item<'m>, out: &mut Text, depth: usize) {
        let is_marker = |it: &(Node, Item)| name_of(it.1.ty).starts_with("PhantomData<");
        let fields: Vec<_> = item.fields().filter(|it| !is_marker(it)).collect();
        let is_tuple = fields.iter().all(|it| name_of(it.0).starts_with("__"));
        let name = if name.starts_with('(') {
            ""
        } else {
            name.split('<').next().unwrap_or(name)
        };
        out.has_known |= fields.is_empty();
        let (open, close) = match (self.is_rust, is_tuple) {
            (false, _) => ("{".to_owned(), "}"),
            (true, _) if fields.is_empty() && !name.is_empty() => (name.to_owned(), ""),
            (true, true) => (format!("{name}("), ")"),
            (true, false) => (format!("{name} {{"), "}"),
        };
        out.text.push_str(&open);
        for (index, (member, field)) in fields.into_iter().enumerate() {
            out.text.push_str(if index == 0 { "" } else { ", " });
            match name_of(member) {
                _ if member.tag() == Some(DW_TAG_inheritance) => {
                    write!(out.text, "<{}> = ", name_of(field.ty))
                }
                "" => Ok(()),
                _ if self.is_rust && is_tuple => Ok(()),
                name if self.is_rust => write!(out.text, "{name}: "),
                name => write!(out.text, "{name} = "),
            }
            .ok();
            self.write(field, out, depth + 1);
        }
        out.text.push_str(close);
    }
}

impl Text {
    fn known(&mut self, text: &str) {
        self.has_known = true;
        self.text.push_str(text);
    }

    fn note(&mut self, gap: Gap) {
        if self.gap.as_ref().is_none_or(|it| *it == Gap::NotAssigned) {
            self.gap = Some(gap);
        }
    }

    fn octal(&mut self, byte: u8) {
        write!(self.text, "\\{byte:03o}").ok();
    }
}

fn is_character(item: Item) -> bool {
    matches!(
        item.form(),
        Form::Scalar(PartKind::SignedCharacter | PartKind::Character)
    ) && item.size_bits() == 8
}

/// False for a type that holds an enum without variants.
fn is_inhabited(item: Item, depth: usize) -> bool {
    let is_empty = item
        .variant_part()
        .is_some_and(|it| it.children(Field::Elements).next().is_none())
        || name_of(item.ty) == "!";
    !is_empty && (depth > MAX_DEPTH / 8 || item.fields().all(|it| is_inhabited(it.1, depth + 1)))
}
