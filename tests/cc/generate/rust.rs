//! Rust programs with iterators, enums, closures, references and destructors.
//! They are built without overflow checks.

use super::{Scope, Text};

const PRELUDE: &str = "\
#![allow(warnings, arithmetic_overflow)]
use std::hint::black_box;
static DIGITS: [u32; 16] = [3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3];
#[derive(Clone, Copy)]
struct Item { count: u32, total: i64, weight: f64 }
#[derive(Clone, Copy)]
enum Shape { Dot, Line(u32), Square { side: u8, area: i64 } }
struct Guard(u32);
impl Drop for Guard {
  fn drop(&mut self) {
    note(self.0 as u64);
  }
}
impl Item {
  fn add(&mut self, amount: u32) {
    self.count += 1;
    self.total += amount as i64;
  }
}
fn shape(key: u32) -> Shape {
  match key % 3 {
    0 => Shape::Dot,
    1 => Shape::Line(key + 1),
    _ => Shape::Square { side: key as u8, area: key as i64 * -5 },
  }
}
#[inline(never)]
fn note(value: u64) {
  black_box(value);
}
";
const TYPES: [&str; 6] = ["u32", "i32", "i64", "u8", "usize", "i16"];

struct Generator {
    out: Text,
    functions: u32,
}

pub fn program(seed: u64) -> String {
    let mut generator = Generator {
        out: Text::new(seed, PRELUDE),
        functions: 0,
    };
    for inline in ["always", "always", "never", "never", "never"] {
        generator.function(inline);
    }
    let mut out = generator.out;
    out.line("fn main() {\n  let (input, mut cell, mut table) = (black_box(7u32), 7, DIGITS);");
    for (function, n) in [(2, 1), (3, 2), (4, 3), (3, 40), (4, 11)] {
        let arguments = format!("input + {n}, input as i64 * -{n}, input as f64 / 2.0");
        out.line(format!(
            "note(f{function}({arguments}, &mut cell, black_box(&mut table[..])) as u64);"
        ));
    }
    out.text + "}\n"
}

impl Generator {
    fn function(&mut self, inline: &str) {
        let parameters = "mut a: u32, mut b: i64, x: f64, p: &mut u32, table: &mut [u32]";
        let number = self.functions;
        self.out.line(format!(
            "#[inline({inline})]\nfn f{number}({parameters}) -> u32 {{"
        ));
        let scope = Scope {
            integers: ["a", "b", "*p"].map(Into::into).into(),
            floats: vec!["x".into()],
            ..Scope::default()
        };
        let (count, depth) = if number < 2 { (4, 1) } else { (9, 2) };
        let scope = self.block(scope, count, depth);
        let result = self.integer(&scope, 2);
        self.out.line(format!("return {result};\n}}"));
        self.functions += 1;
    }

    /// Of type `u32`.
    fn integer(&mut self, scope: &Scope, depth: u32) -> String {
        let choice = self.out.random.u32(..if depth == 0 { 5 } else { 16 });
        let mut operand = || self.integer(scope, depth - 1);
        match choice {
            0 => format!("{}u32", self.out.random.u32(..40)),
            1 | 2 if !scope.counters.is_empty() => {
                format!("({} as u32)", self.out.pick(&scope.counters))
            }
            1..5 => format!("({} as u32)", self.out.pick(&scope.integers)),
            5 => format!("table[({} & 15) as usize]", operand()),
            6 => format!("DIGITS[({} & 15) as usize]", operand()),
            7 => {
                let [a, b, c, d] = std::array::from_fn(|_| operand());
                format!("(if {a} < {b} {{ {c} }} else {{ {d} }})")
            }
            8 => {
                let (value, op) = (operand(), self.out.pick(&[">>", "<<", "/", "%"]));
                format!("({value} {op} {})", self.out.random.u32(1..9))
            }
            9 => {
                let (left, right) = (operand(), operand());
                let methods = ["min", "max", "saturating_sub", "rotate_left", "abs_diff"];
                format!("{left}.{}({right})", self.out.pick(&methods))
            }
            _ => {
                let (left, right) = (operand(), operand());
                let op = self.out.pick(&["+", "+", "-", "*", "^", "&", "|"]);
                format!("({left} {op} {right})")
            }
        }
    }

    fn block(&mut self, mut scope: Scope, count: u32, depth: u32) -> Scope {
        for _ in 0..count {
            let lines = match self.out.random.u32(..if depth == 0 { 2 } else { 3 }) {
                0 => self.declaration(&mut scope),
                1 => self.effect(&mut scope),
                _ => self.control(&scope, depth),
            };
            self.out.line(lines);
        }
        scope
    }

    fn declaration(&mut self, scope: &mut Scope) -> String {
        let (value, other) = (self.integer(scope, 2), self.integer(scope, 1));
        let (name, float) = (self.out.name("v"), self.out.pick(&scope.floats));
        let (names, line) = match self.out.random.u32(..9) {
            0 => {
                scope.floats.push(name.clone());
                return format!("let {name} = {float} * 0.5 - ({other} & 255) as f64;");
            }
            1 => (
                vec![format!("{name}.0"), format!("{name}.1")],
                format!("let mut {name} = ({value}, {other} as u8);"),
            ),
            2 => (
                vec![format!("{name}.count"), format!("{name}.total")],
                format!(
                    "let mut {name} = Item {{ count: {value}, total: 1, weight: {float} }};\n  \
                     {name}.add({other});"
                ),
            ),
            3 => (
                vec![name.clone()],
                format!(
                    "let {name}f = |k: u32| {{\n    let twice = k * 2;\n    twice ^ {other}\n  }};\n  \
                     let mut {name} = {name}f({name}f({value}));"
                ),
            ),
            4 => (
                vec![format!("{name}.0")],
                format!("let mut {name} = Guard({value});"),
            ),
            5 if self.functions > 0 => {
                let callee = self.out.random.u32(..self.functions.min(3));
                let arguments = format!("{other}, b, {float}, &mut {name}, table");
                (
                    vec![name.clone(), format!("{name}r")],
                    format!(
                        "let mut {name} = {value};\n  let mut {name}r = f{callee}({arguments});"
                    ),
                )
            }
            _ => (
                vec![name.clone()],
                format!("let mut {name} = {value} as {};", self.out.pick(&TYPES)),
            ),
        };
        scope.integers.extend(names);
        line
    }

    fn effect(&mut self, scope: &mut Scope) -> String {
        let (value, target) = (self.integer(scope, 2), self.out.pick(&scope.integers));
        let other = self.integer(scope, 0);
        match self.out.random.u32(..8) {
            0 => format!("{target} = {value} as _;"),
            1 => format!("{target} = ({target} as i64 + {other} as i64) as _;"),
            2 => format!("table[({other} & 15) as usize] = {value};"),
            3 => format!("note({});", self.out.random.u32(..9)),
            4 => format!("note(({} > 2.0) as u64);", self.out.pick(&scope.floats)),
            // The new variable hides the old one.
            5 if target.chars().all(char::is_alphanumeric) && target != "b" => {
                format!("let mut {target} = {value};")
            }
            _ => format!("note({value} as u64);"),
        }
    }

    fn control(&mut self, scope: &Scope, depth: u32) -> String {
        let (value, other) = (self.integer(scope, 2), self.integer(scope, 0));
        let (name, limit) = (self.out.name("i"), format!("2 + ({value} & 3) as usize"));
        let mut inner = scope.clone();
        inner.counters.push(name.clone());
        let (header, end) = match self.out.random.u32(..9) {
            0 | 1 => {
                self.out.line(format!("if {value} < {other} {{"));
                self.block(scope.clone(), 2, depth - 1);
                inner = scope.clone();
                ("} else {".to_owned(), "}")
            }
            2 => (
                format!("if let Some({name}) = {value}.checked_sub({other}) {{"),
                "}",
            ),
            3 => {
                let found = format!("let {name}s = shape({value});\n  match {name}s {{");
                self.out
                    .line(format!("{found}\n  Shape::Line({name}) => {{"));
                self.block(inner.clone(), 2, depth - 1);
                inner.counters.push(format!("{name}a"));
                let arm = format!("Shape::Square {{ side: {name}, area: {name}a }}");
                (format!("}}\n  {arm} => {{"), "}\n  Shape::Dot => {}\n  }")
            }
            4 => {
                inner.counters.push(format!("*{name}d"));
                let items = format!("DIGITS[..{limit}].iter().enumerate()");
                (format!("for ({name}, {name}d) in {items} {{"), "}")
            }
            5 => (
                format!("let mut {name} = {limit};\n  while {name} > 0 {{\n  {name} -= 1;"),
                "}",
            ),
            6 => (format!("for {name} in 0..3 {{"), "}"),
            _ => {
                let order = self.out.pick(&["", "", ".rev()", ".step_by(2)"]);
                (format!("for {name} in (0..{limit}){order} {{"), "}")
            }
        };
        self.out.line(header);
        self.block(inner, 3, depth - 1);
        end.to_owned()
    }
}
