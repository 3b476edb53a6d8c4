//! Debug records, in both spellings: `#dbg_value(...)` and `call void @llvm.dbg.value(...)`.

use super::attribute::Place;
use super::{Parsed, Parser};
use crate::record::IntrinsicExtras;
use crate::{Assignment, AttrSetId, MdId, Record, RecordKind, TypeId, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Spelling {
    Record,
    Intrinsic,
}

impl Parser<'_> {
    /// The record that comes next, if one does.
    #[inline]
    pub(super) fn record(&mut self) -> Parsed<Option<Record>> {
        match self.peek() {
            b'#' => self.hash_record().map(Some),
            b'c' | b't' if self.may_call_intrinsic() => Ok(self.intrinsic_record()),
            _ => Ok(None),
        }
    }

    fn hash_record(&mut self) -> Parsed<Record> {
        self.unresolved.first_record.get_or_insert(self.at);
        let kind = match self.rest().starts_with(b"#dbg_value(") {
            true => Some(RecordKind::Value),
            false => (self.word_at(1).strip_prefix(b"dbg_")).and_then(RecordKind::from_keyword),
        };
        let kind = kind.ok_or_else(|| self.expected("a debug record such as `#dbg_value`"))?;
        self.advance("#dbg_".len() + kind.keyword().len());
        let mut record = self.record_operands(kind, Spelling::Record)?;
        if let Some(location) = self.printed_node(b", !") {
            record.location = Some(location);
            return self.expect(b')').and(Ok(record));
        }
        self.expect(b',')?;
        // `opt` prints this for an intrinsic call that had no `!dbg`.
        record.location = match self.peek() {
            b'(' => self
                .parenthesised(|parser| parser.expect_word("null"))
                .and(Ok(None))?,
            _ => Some(self.metadata_id()?),
        };
        self.expect(b')')?;
        Ok(record)
    }

    /// Rules out most calls by their first words, as LLVM prints them.
    #[inline]
    fn may_call_intrinsic(&self) -> bool {
        let rest = self.rest();
        match rest
            .strip_prefix(b"tail ")
            .unwrap_or(rest)
            .strip_prefix(b"call ")
        {
            Some([b'v', b'o', b'i', b'd', b' ', b'@', name @ ..]) => name.starts_with(b"llvm.dbg."),
            Some([first, ..]) => *first == b'v' || !first.is_ascii_alphabetic(),
            _ => true,
        }
    }

    /// A call with other operands than a record has, such as an offset, is left to be an instruction.
    fn intrinsic_record(&mut self) -> Option<Record> {
        let start = self.at;
        let is_tail_call = self.eat_word("tail");
        let kind = (self.eat_word("call")
            && self.eat_word("void")
            && self.rest().starts_with(b"@llvm.dbg."))
        .then(|| RecordKind::from_keyword(self.word_at("@llvm.dbg.".len())));
        let record = kind
            .flatten()
            .and_then(|kind| self.intrinsic_call(kind, is_tail_call).ok());
        match record {
            Some(_) => _ = self.unresolved.first_intrinsic.get_or_insert(start),
            None => self.at = start,
        }
        record
    }

    fn intrinsic_call(&mut self, kind: RecordKind, is_tail_call: bool) -> Parsed<Record> {
        self.raw_name(1)?;
        let mut record = self.record_operands(kind, Spelling::Intrinsic)?;
        self.expect(b')')?;
        let attributes = self.attribute_set(Place::Function)?;
        if self.peek() == b'[' {
            return Err(self.fault("a record has no bundles"));
        }
        let first_attachment = self.body.attachments.len();
        record.location = self.attachments()?;
        let attachments = self.body.attachments.split_off(first_attachment);
        record.is_tail_call = is_tail_call;
        if attributes != AttrSetId::EMPTY || !attachments.is_empty() {
            record.extras = Some(Box::new(IntrinsicExtras {
                attributes,
                attachments,
            }));
        }
        Ok(record)
    }

    /// From the opening parenthesis up to the location.
    #[inline]
    fn record_operands(&mut self, kind: RecordKind, spelling: Spelling) -> Parsed<Record> {
        self.expect(b'(')?;
        self.operand_prefix(spelling)?;
        let mut record = Record::label(MdId::at(0), MdId::at(0));
        record.kind = kind;
        if kind == RecordKind::Label {
            record.variable = self.metadata_id()?;
            return Ok(record);
        }
        if self.peek() == b'!' && self.word_at(1) == b"DIArgList" {
            self.advance("!DIArgList".len());
            record.is_list = true;
            self.list(*b"()", |parser| {
                parser.bare_value().map(|value| record.values.push(value))
            })?;
        } else {
            record.values.push(self.record_value()?);
        }
        if (kind, spelling) == (RecordKind::Value, Spelling::Intrinsic) {
            self.skip_zero_offset();
        }
        record.variable = self.next_record_node(spelling)?;
        record.expression = Some(self.next_record_node(spelling)?);
        if kind == RecordKind::Assign {
            let id = self.next_record_node(spelling)?;
            self.expect(b',')?;
            self.operand_prefix(spelling)?;
            let (address, address_expression) =
                (self.record_value()?, self.next_record_node(spelling)?);
            record.assignment = Some(Box::new(Assignment {
                id,
                address,
                address_expression,
            }));
        }
        Ok(record)
    }

    /// Up to LLVM 5, `llvm.dbg.value` took an offset. Later ones read the call only if that is zero.
    fn skip_zero_offset(&mut self) {
        let start = self.at;
        if !(self.eat(b',') && self.eat_word("i64") && self.eat_word("0")) {
            self.at = start;
        }
    }

    #[inline]
    fn operand_prefix(&mut self, spelling: Spelling) -> Parsed<()> {
        if spelling == Spelling::Intrinsic {
            self.expect_word("metadata")
        } else {
            Ok(())
        }
    }

    #[inline]
    fn next_record_node(&mut self, spelling: Spelling) -> Parsed<MdId> {
        if spelling == Spelling::Record
            && let Some(node) =
                (self.printed_node(b", !")).or_else(|| self.printed_empty_expression())
        {
            return Ok(node);
        }
        self.expect(b',')?;
        self.operand_prefix(spelling)?;
        self.metadata_id()
    }

    #[inline]
    fn record_value(&mut self) -> Parsed<Value> {
        if self.peek() == b'!' {
            self.metadata_value()
        } else {
            self.bare_value()
        }
    }

    /// A typed value in the place of metadata, which therefore cannot be metadata again.
    #[inline]
    pub(super) fn bare_value(&mut self) -> Parsed<Value> {
        let start = self.at;
        match self.ty()? {
            TypeId::METADATA => Err(super::Fault::new(
                start,
                "metadata cannot be wrapped in metadata",
            )),
            ty => self.value(ty),
        }
    }
}
