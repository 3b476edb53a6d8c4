//! The bytes of a function, by which a replay is compared with the stock compile.

use object::{Object, ObjectSection, ObjectSymbol};

/// In an object, what refers to another function or to data is still zero.
pub(crate) fn function_code<'a>(object: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let file = object::File::parse(object).ok()?;
    let symbol = file.symbol_by_name(name)?;
    let section = file.section_by_index(symbol.section_index()?).ok()?;
    section.data_range(symbol.address(), symbol.size()).ok()?
}
