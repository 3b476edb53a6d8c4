//! The output buffer, and the spelling of numbers, strings and names.

use std::sync::OnceLock;

use hashbrown::HashMap;

use super::slots::Slots;
use crate::text::syntax::is_name_byte;
use crate::{GlobalId, Module, Name, Symbol, Value};

/// What all the printers of one module have in common.
pub(super) struct Shared<'m> {
    pub module: &'m Module,
    /// How each block that is named from outside its function is spelled now.
    labels: OnceLock<HashMap<(GlobalId, Name), Vec<u8>>>,
}

impl<'m> Shared<'m> {
    pub fn new(module: &'m Module) -> Self {
        Self {
            module,
            labels: OnceLock::new(),
        }
    }

    fn spell_labels(&self) -> HashMap<(GlobalId, Name), Vec<u8>> {
        let mut labels = HashMap::new();
        for (function, body) in self
            .module
            .definitions()
            .filter(|(_, body)| !body.labels.is_empty())
        {
            let slots = Slots::new(body);
            for &(block, label) in &body.labels {
                let mut printer = Printer::new(self);
                printer.value(&slots, block.into());
                labels.insert((function, label), printer.out);
            }
        }
        labels
    }
}

pub(super) struct Printer<'m> {
    pub out: Vec<u8>,
    pub module: &'m Module,
    shared: &'m Shared<'m>,
}

impl<'m> Printer<'m> {
    pub fn new(shared: &'m Shared<'m>) -> Self {
        Self {
            out: Vec::new(),
            module: shared.module,
            shared,
        }
    }

    #[inline]
    pub fn put(&mut self, text: impl AsRef<[u8]>) -> &mut Self {
        self.out.extend_from_slice(text.as_ref());
        self
    }

    #[inline]
    pub fn put_if(&mut self, condition: bool, text: &str) -> &mut Self {
        if condition { self.put(text) } else { self }
    }

    #[inline]
    pub fn number(&mut self, number: impl itoa::Integer) -> &mut Self {
        self.put(itoa::Buffer::new().format(number))
    }

    /// A symbol as it is: for keywords and literals.
    pub fn word(&mut self, symbol: Symbol) -> &mut Self {
        self.put(self.module.text(symbol))
    }

    pub fn string(&mut self, symbol: Symbol) -> &mut Self {
        self.quoted(self.module.text(symbol))
    }

    /// `before` and the string, if there is one.
    pub fn optional_string(&mut self, before: &str, symbol: Option<Symbol>) -> &mut Self {
        match symbol {
            Some(symbol) => self.put(before).string(symbol),
            None => self,
        }
    }

    #[inline]
    pub fn separated<T>(
        &mut self,
        separator: &str,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T),
    ) -> &mut Self {
        for (index, item) in items.into_iter().enumerate() {
            self.put_if(index > 0, separator);
            print(self, item);
        }
        self
    }

    pub fn name(&mut self, sigil: &str, name: Name) -> &mut Self {
        self.put(sigil);
        match name {
            Name::Text(text) => self.identifier(self.module.text(text)),
            Name::Number(number) => self.number(number),
        }
    }

    /// A name, in quotes if it needs them.
    #[inline]
    pub fn identifier(&mut self, text: &[u8]) -> &mut Self {
        // LLVM reads a bare `$` but does not print one.
        let is_plain = text.first().is_some_and(|first| !first.is_ascii_digit())
            && text.iter().all(|&byte| is_name_byte(byte) && byte != b'$');
        if is_plain {
            self.put(text)
        } else {
            self.quoted(text)
        }
    }

    /// `!name`, which has escapes but no quotes.
    pub fn metadata_name(&mut self, name: Symbol) -> &mut Self {
        self.put("!");
        for (index, &byte) in self.module.text(name).iter().enumerate() {
            if is_name_byte(byte) && !(index == 0 && byte.is_ascii_digit()) {
                self.out.push(byte);
            } else {
                self.escape(byte);
            }
        }
        self
    }

    /// `@function, %label`.
    pub fn block_of_function(&mut self, function: GlobalId, label: Name) -> &mut Self {
        self.name("@", self.module.global(function).name).put(", ");
        let shared = self.shared;
        match shared
            .labels
            .get_or_init(|| shared.spell_labels())
            .get(&(function, label))
        {
            Some(spelling) => self.put(spelling),
            None => self.name("%", label),
        }
    }

    fn quoted(&mut self, mut text: &[u8]) -> &mut Self {
        self.put("\"");
        while let Some(place) = text
            .iter()
            .position(|&byte| !matches!(byte, b' '..=b'~') || byte == b'"' || byte == b'\\')
        {
            self.put(&text[..place]);
            match text[place] {
                b'\\' => _ = self.put("\\\\"),
                byte => self.escape(byte),
            }
            text = &text[place + 1..];
        }
        self.put(text).put("\"")
    }

    fn escape(&mut self, byte: u8) {
        let digit = |nibble: u8| b"0123456789ABCDEF"[usize::from(nibble)];
        self.put([b'\\', digit(byte >> 4), digit(byte & 15)]);
    }
}

impl Printer<'_> {
    #[inline]
    pub fn typed_value(&mut self, slots: &Slots<'_>, value: Value) -> &mut Self {
        self.ty(slots.body.type_of(self.module, value))
            .put(" ")
            .value(slots, value)
    }

    pub fn typed_values(&mut self, slots: &Slots<'_>, values: &[Value]) -> &mut Self {
        self.separated(", ", values, |printer, &value| {
            _ = printer.typed_value(slots, value)
        })
    }

    #[inline]
    pub fn value(&mut self, slots: &Slots<'_>, value: Value) -> &mut Self {
        match value {
            Value::Constant(constant) => self.constant(constant),
            Value::Metadata(node) => self.node_reference(node),
            _ => self.put("%").local_name(slots, value),
        }
    }

    pub fn local_name(&mut self, slots: &Slots<'_>, value: Value) -> &mut Self {
        if let Some(number) = slots.number(value) {
            return self.number(number);
        }
        match slots
            .renamed
            .get(&value)
            .map(Vec::as_slice)
            .or_else(|| slots.body.name(value))
        {
            Some(name) => self.identifier(name),
            // No reader accepts this, so a pass that leaves a use dangling is found out.
            None => self.put("<erased>"),
        }
    }
}
