//! Makes the names of functions short enough to read.

use dbgkeep_dwarf::demangle;

/// A longer name loses its template arguments and parameters.
const MAX_NAME_BYTES: usize = 60;

/// `std::sort<…>` for the instance that the compiler spells in a thousand characters.
pub fn shortened(name: &str) -> String {
    if name.len() <= MAX_NAME_BYTES {
        return name.to_owned();
    }
    let (mut short, mut depth) = (String::new(), 0_usize);
    for (at, character) in name.char_indices() {
        // The brackets of `operator<` and `->` are none, and Rust's `<T as Trait>::f` starts with its subject.
        let is_operator = name[..at]
            .trim_end_matches(['<', '>', '-', '='])
            .ends_with("operator")
            || name[..at].ends_with('-');
        match character {
            '<' | '(' if !is_operator && (depth > 0 || !short.is_empty()) => {
                short.extend((depth == 0).then_some(character));
                depth += 1;
            }
            '>' | ')' if !is_operator && depth > 0 => {
                depth -= 1;
                short.extend(['…', character].into_iter().filter(|_| depth == 0));
            }
            _ if depth == 0 => short.push(character),
            _ => {}
        }
    }
    short
}

/// A line of IR or machine code, with each `@symbol` demangled and shortened.
pub fn readable_names(line: &str) -> String {
    let mut parts = line.split('@');
    let start = parts.next().unwrap_or_default().to_owned();
    parts.fold(start, |done, part| {
        let quoted = part.strip_prefix('"').and_then(|rest| rest.split_once('"'));
        let is_in_name = |it: char| it.is_alphanumeric() || "_.$".contains(it);
        let (symbol, rest) = quoted.unwrap_or_else(|| {
            part.split_at(part.find(|it| !is_in_name(it)).unwrap_or(part.len()))
        });
        match demangle(symbol.as_bytes()) {
            Some(name) => format!("{done}@{}{rest}", shortened(&name)),
            None => format!("{done}@{part}"),
        }
    })
}

#[cfg(test)]
mod tests {
    use super::{readable_names, shortened};

    #[test]
    fn long_names_lose_their_arguments_and_nothing_else() {
        let filler = "std::vector<int, std::allocator<int>>, ".repeat(2);
        assert_eq!(shortened("ns::f<int>"), "ns::f<int>");
        assert_eq!(
            shortened(&format!("std::sort<{filler}>::operator<")),
            "std::sort<…>::operator<"
        );
        assert_eq!(
            shortened(&format!("<Map<{filler}> as Iterator>::fold")),
            "<Map<…> as Iterator>::fold"
        );
        assert_eq!(
            readable_names("call @_ZN4shop4bookEi(i32 1), @plain"),
            "call @shop::book(i32 1), @plain"
        );
    }
}
