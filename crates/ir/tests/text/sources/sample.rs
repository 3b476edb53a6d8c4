use std::collections::BTreeMap;

#[repr(u128)]
#[derive(Clone, Copy, Debug)]
pub enum Wide {
    Low = 0,
    High = u128::MAX,
}

pub fn longest(words: &BTreeMap<u8, String>, wide: Wide) -> Result<Box<dyn std::fmt::Debug>, f32> {
    let found = words.values().map(String::len).max().ok_or(0.1)?;
    Ok(Box::new((found, wide)))
}
