//! Attributes and calling conventions.

use super::{Parsed, Parser};
use crate::attribute::AttributeSet;
use crate::{AttrSetId, Attribute, AttributeArgument, CallingConvention, Symbol};

/// Where attributes stand, which decides how their end is known.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// Before a type. Only known keywords count, so that a misspelt type is called that.
    Result,
    /// Before a value or the end of a parameter: any word that is not a value.
    Parameter,
    /// Before the next instruction or global: known keywords, and groups.
    Function,
    /// Between braces: any word.
    Group,
}

impl Parser<'_> {
    /// `attributes #0 = { ... }`, after the keyword.
    pub(super) fn attribute_group(&mut self) -> Parsed<()> {
        if self.peek() != b'#' {
            return Err(self.expected("a group's number, such as `#0`"));
        }
        let number = self.number_after(1)?;
        self.expect(b'=')?;
        self.expect(b'{')?;
        let set = self.attribute_set(Place::Group)?;
        // As in LLVM, a second definition replaces the first.
        self.module.attribute_groups.insert(number, set);
        self.expect(b'}')
    }

    #[inline]
    pub(super) fn attribute_set(&mut self, place: Place) -> Parsed<AttrSetId> {
        if !matches!(self.peek(), b'a'..=b'z' | b'"' | b'#') {
            return Ok(AttrSetId::EMPTY);
        }
        let mut set = AttributeSet::new();
        self.attributes_into(&mut set, place)?;
        Ok(if set.is_empty() {
            AttrSetId::EMPTY
        } else {
            self.module.attribute_sets.intern(set)
        })
    }

    pub(super) fn attributes_into(&mut self, set: &mut AttributeSet, place: Place) -> Parsed<()> {
        loop {
            set.push(match self.peek() {
                b'#' if place == Place::Function && self.peek_at(1).is_ascii_digit() => {
                    Attribute::Group(self.number_after(1)?)
                }
                b'"' if !self.is_at_quoted_label() => {
                    let key = self.string_symbol()?;
                    Attribute::Text(
                        key,
                        self.eat(b'=').then(|| self.string_symbol()).transpose()?,
                    )
                }
                b'a'..=b'z' if self.is_at_attribute(place) => self.keyword_attribute()?,
                _ => return Ok(()),
            });
        }
    }

    fn is_at_attribute(&self, place: Place) -> bool {
        let word = self.keyword();
        match place {
            Place::Group => !word.is_empty(),
            Place::Parameter => is_known(word) || !(word.is_empty() || self.is_at_constant_word()),
            Place::Result => is_known(word),
            // There it is the function's own alignment.
            Place::Function => is_known(word) && word != b"align",
        }
    }

    fn keyword_attribute(&mut self) -> Parsed<Attribute> {
        let word = self.word();
        let name = self.word_symbol()?;
        Ok(match word {
            b"align" | b"alignstack" => {
                self.eat(b'=');
                Attribute::Integer(name, self.alignment()?.bytes())
            }
            _ if self.peek() != b'(' => Attribute::Flag(name),
            b"dereferenceable" | b"dereferenceable_or_null" => {
                Attribute::Integer(name, self.parenthesised(|parser| parser.unsigned(64))?)
            }
            b"byval" | b"byref" | b"sret" | b"inalloca" | b"preallocated" | b"elementtype" => {
                Attribute::Type(name, self.parenthesised(Self::ty)?)
            }
            _ => Attribute::Arguments(name, self.list_of(*b"()", Self::attribute_argument)?.into()),
        })
    }

    fn attribute_argument(&mut self) -> Parsed<AttributeArgument> {
        match self.peek() {
            b'"' => return self.string_symbol().map(AttributeArgument::Text),
            b'(' => {
                return self
                    .range()
                    .map(|(start, end)| AttributeArgument::Range(start, end));
            }
            _ => {}
        }
        let mut words = vec![self.word_symbol()?];
        let label = self.eat(b':').then(|| words.remove(0));
        while !self.word().is_empty() {
            words.push(self.word_symbol()?);
        }
        Ok(AttributeArgument::Words {
            label,
            words: words.into(),
        })
    }

    pub(super) fn word_symbol(&mut self) -> Parsed<Symbol> {
        let word = self.word();
        if word.is_empty() {
            return Err(self.expected("a keyword or a number"));
        }
        self.advance(word.len());
        Ok(self.module.add_symbol(word))
    }

    #[inline]
    pub(super) fn calling_convention(&mut self) -> Parsed<CallingConvention> {
        const FAMILIES: [&[u8]; 4] = [b"aarch64_", b"amdgpu_", b"ptx_", b"spir_"];
        Ok(match self.word() {
            b"cc" => {
                self.advance(2);
                CallingConvention::Numbered(self.unsigned_32()?)
            }
            [b'c', b'c', b'0'..=b'9', ..] => CallingConvention::Numbered(self.number_after(2)?),
            word if word.ends_with(b"cc")
                || FAMILIES.iter().any(|family| word.starts_with(family)) =>
            {
                let name = self.word_symbol()?;
                let argument = (self.peek() == b'(').then(|| self.parenthesised(Self::unsigned_32));
                CallingConvention::Named(name, argument.transpose()?)
            }
            _ => CallingConvention::C,
        })
    }
}

/// The attributes of LLVM 14 to 22.
#[rustfmt::skip]
fn is_known(word: &[u8]) -> bool {
    matches!(word,
        b"align" | b"alignstack" | b"allocalign" | b"allockind" | b"allocptr" | b"allocsize"
        | b"alwaysinline" | b"argmemonly" | b"builtin" | b"byref" | b"byval" | b"captures" | b"cold"
        | b"convergent" | b"coro_elide_safe" | b"coro_only_destroy_when_complete" | b"dead_on_return"
        | b"dead_on_unwind" | b"dereferenceable" | b"dereferenceable_or_null"
        | b"disable_sanitizer_instrumentation" | b"elementtype" | b"fn_ret_thunk_extern" | b"hot"
        | b"hybrid_patchable" | b"immarg" | b"inaccessiblemem_or_argmemonly" | b"inaccessiblememonly"
        | b"inalloca" | b"initializes" | b"inlinehint" | b"inreg" | b"jumptable" | b"memory"
        | b"minsize" | b"mustprogress" | b"naked" | b"nest" | b"noalias" | b"nobuiltin"
        | b"nocallback" | b"nocapture" | b"nocf_check" | b"nocreateundeforpoison"
        | b"nodivergencesource" | b"noduplicate" | b"noext" | b"nofpclass" | b"nofree"
        | b"noimplicitfloat" | b"noinline" | b"nomerge" | b"nonlazybind" | b"nonnull" | b"noprofile"
        | b"norecurse" | b"noredzone" | b"noreturn" | b"nosanitize_bounds" | b"nosanitize_coverage"
        | b"nosync" | b"noundef" | b"nounwind" | b"null_pointer_is_valid" | b"optdebug"
        | b"optforfuzzing" | b"optnone" | b"optsize" | b"preallocated" | b"presplitcoroutine"
        | b"range" | b"readnone" | b"readonly" | b"returned" | b"returns_twice" | b"safestack"
        | b"sanitize_address" | b"sanitize_alloc_token" | b"sanitize_hwaddress" | b"sanitize_memory"
        | b"sanitize_memtag" | b"sanitize_numerical_stability" | b"sanitize_realtime"
        | b"sanitize_realtime_blocking" | b"sanitize_thread" | b"sanitize_type" | b"shadowcallstack"
        | b"signext" | b"skipprofile" | b"speculatable" | b"speculative_load_hardening" | b"sret"
        | b"ssp" | b"sspreq" | b"sspstrong" | b"strictfp" | b"swiftasync" | b"swifterror"
        | b"swiftself" | b"uwtable" | b"vscale_range" | b"willreturn" | b"writable" | b"writeonly"
        | b"zeroext"
    )
}
