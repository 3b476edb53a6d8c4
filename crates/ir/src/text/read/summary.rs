//! The entries of a ThinLTO summary.

use super::{Parsed, Parser};
use crate::summary::{SummaryEntry, SummaryValue};

impl Parser<'_> {
    pub(super) fn summary_entry(&mut self) -> Parsed<()> {
        let number = self.number_after(1)?;
        self.expect(b'=')?;
        let value = self.summary_value()?;
        self.module.summary.push(SummaryEntry { number, value });
        Ok(())
    }

    fn summary_value(&mut self) -> Parsed<SummaryValue> {
        self.nested(|parser| {
            Ok(match parser.peek() {
                b'(' => SummaryValue::List(parser.list_of(*b"()", Self::summary_value)?),
                b'[' => SummaryValue::Range(parser.list_of(*b"[]", Self::summary_value)?),
                b'"' => SummaryValue::Text(parser.string_symbol()?),
                b'^' => SummaryValue::Reference(None, parser.number_after(1)?),
                _ => {
                    let is_access = matches!(parser.keyword(), b"readonly" | b"writeonly");
                    let word = parser.word_symbol()?;
                    if parser.eat(b':') {
                        SummaryValue::Labelled(word, Box::new(parser.summary_value()?))
                    } else if is_access && parser.peek() == b'^' {
                        SummaryValue::Reference(Some(word), parser.number_after(1)?)
                    } else {
                        SummaryValue::Word(word)
                    }
                }
            })
        })
    }
}
