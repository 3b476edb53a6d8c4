//! Enums, options, closures, moves and a caught panic.

#[derive(Clone, Copy, Debug)]
enum Token {
    Number(f64),
    Operator(char, u8),
    Wide(u128),
}

fn scan(word: &str) -> Result<Token, (usize, bool)> {
    match word.as_bytes() {
        [digit @ b'0'..=b'9'] => Ok(Token::Number(f64::from(digit - b'0'))),
        [b'+'] => Ok(Token::Operator('+', 1)),
        [b'*'] => Ok(Token::Operator('*', 2)),
        [b'w', rest @ ..] => Ok(Token::Wide((rest.len() as u128) << 70)),
        other => Err((other.len(), other.is_ascii())),
    }
}

fn evaluate(words: &[&str]) -> Result<Option<f64>, (usize, bool)> {
    let mut stack = Vec::new();
    for word in words {
        let value = match scan(word)? {
            Token::Number(value) => value,
            Token::Wide(value) => (value >> 69) as f64,
            Token::Operator(_, 1) => stack.pop().unwrap_or(0.0) + stack.pop().unwrap_or(0.0),
            Token::Operator(..) => stack.pop().expect("an operand") * stack.pop().unwrap_or(1.0),
        };
        stack.push(value);
    }
    Ok(stack.last().copied())
}

fn main() {
    for words in [&["3", "4", "+", "wxy", "*"][..], &["7", "oops"], &[], &["*"]] {
        println!("{:?}", std::panic::catch_unwind(|| evaluate(words)).ok());
    }
    println!("{:?}", ["+", "5"].map(scan));
}
