//! A tiny front end whose programs gdb can step through.
//!
//! ```sh
//! cargo run --example front_end examples/squares.toy > squares.ll
//! clang-22 squares.ll -o squares
//! gdb squares -ex 'break 10' -ex run -ex 'info locals'
//! ```
//!
//! A program is the body of `main`, with a statement on each line and spaces between words:
//! `struct NAME FIELD...`, `var NAME TYPE`, `PLACE = EXPRESSION`, `while EXPRESSION` up to `end`,
//! and `return EXPRESSION`. Expressions use `+`, `-` and `*`, from left to right.

use std::collections::HashMap;
use std::error::Error;
use std::io::Write;
use std::{env, fs, io};

use dbgkeep::build::{FunctionBuilder, ModuleBuilder, Place, SourceType, Target, Unit};
use dbgkeep::ir::{BinaryOp, IntPredicate, TypeId, Value};
use dbgkeep::vocabulary::{DW_ATE_signed, DW_LANG_C11};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    let path = env::args().nth(1).ok_or("usage: front_end FILE")?;
    let source = fs::read_to_string(&path)?;
    let target = match env::consts::ARCH {
        "aarch64" => Target::aarch64_linux(),
        _ => Target::x86_64_linux(),
    };
    // Calling the language C makes debuggers read `sums.count` as C does.
    let unit = Unit::new(DW_LANG_C11, &path, &env::current_dir()?.to_string_lossy());
    let mut builder = ModuleBuilder::new(&target, &unit);
    let int = builder.basic_type("int", TypeId::I32, DW_ATE_signed);
    let mut compiler = Compiler {
        lines: source.lines(),
        line: 0,
        int,
        types: HashMap::from([("int", int)]),
        variables: Vec::new(),
    };
    let main = builder.declare_function("main", &[], Some(int));
    let compiled = builder.define_function(main, 1, |f| -> Result<()> {
        compiler.statements(f, false)?;
        let zero = f.integer(int, 0);
        f.ret(Some(zero));
        Ok(())
    });
    compiled.map_err(|error| format!("{path}:{}: {error}", compiler.line))?;
    Ok(io::stdout().write_all(&dbgkeep::write(&builder.finish()))?)
}

struct Compiler<'s> {
    lines: std::str::Lines<'s>,
    line: u32,
    int: SourceType,
    types: HashMap<&'s str, SourceType>,
    variables: Vec<(&'s str, Place)>,
}

impl Compiler<'_> {
    /// Compiles up to the loop's `end`, or else to the end of the file.
    fn statements(&mut self, f: &mut FunctionBuilder<'_>, is_in_loop: bool) -> Result<()> {
        let outer_variables = self.variables.len();
        while let Some(text) = self.lines.next() {
            self.line += 1;
            let column = text.len() - text.trim_start().len() + 1;
            f.at(self.line, column.try_into()?);
            match text.split_whitespace().collect::<Vec<_>>()[..] {
                [] => {}
                ["end"] if is_in_loop => {
                    self.variables.truncate(outer_variables);
                    return Ok(());
                }
                ["struct", name, ref fields @ ..] => {
                    let fields: Vec<_> = fields.iter().map(|&field| (field, self.int)).collect();
                    self.types
                        .insert(name, f.builder().struct_type(name, self.line, &fields));
                }
                ["var", name, ty] => {
                    let ty = *self.types.get(ty).ok_or("no such type")?;
                    self.variables.push((name, f.variable(name, ty)));
                }
                ["while", ref condition @ ..] => self.while_loop(f, condition)?,
                ["return", ref words @ ..] => {
                    let value = self.expression(f, words)?;
                    f.ret(Some(value));
                    let rest = f.add_block("after_return");
                    f.switch_to(rest);
                }
                [target, "=", ref words @ ..] => {
                    let (value, place) = (self.expression(f, words)?, self.place(f, target)?);
                    f.store(place, value);
                }
                _ => return Err("not a statement".into()),
            }
        }
        if is_in_loop {
            Err("`end` is missing".into())
        } else {
            Ok(())
        }
    }

    fn while_loop(&mut self, f: &mut FunctionBuilder<'_>, condition: &[&str]) -> Result<()> {
        let [test, body, done] = ["test", "body", "done"].map(|name| f.add_block(name));
        f.jump(test);
        f.switch_to(test);
        let (value, zero) = (self.expression(f, condition)?, f.integer(self.int, 0));
        let goes_on = f.compare(IntPredicate::Ne, value, zero);
        f.branch(goes_on, body, done);
        f.switch_to(body);
        f.scope(|f| self.statements(f, true))?;
        f.jump(test);
        f.switch_to(done);
        Ok(())
    }

    fn expression(&self, f: &mut FunctionBuilder<'_>, words: &[&str]) -> Result<Value> {
        let (first, rest) = words.split_first().ok_or("an expression is missing")?;
        let mut left = self.operand(f, first)?;
        for pair in rest.chunks(2) {
            let op = match pair {
                ["+", _] => BinaryOp::Add,
                ["-", _] => BinaryOp::Sub,
                ["*", _] => BinaryOp::Mul,
                _ => return Err("expected an operator and its operand".into()),
            };
            let right = self.operand(f, pair[1])?;
            left = f.binary(op, left, right);
        }
        Ok(left)
    }

    fn operand(&self, f: &mut FunctionBuilder<'_>, word: &str) -> Result<Value> {
        Ok(match word.parse() {
            Ok(number) => f.integer(self.int, number),
            Err(_) => {
                let place = self.place(f, word)?;
                f.load(place)
            }
        })
    }

    /// `name` or `name.field`, which must be an `int`.
    fn place(&self, f: &mut FunctionBuilder<'_>, word: &str) -> Result<Place> {
        let mut parts = word.split('.');
        let name = parts.next();
        let variable = self.variables.iter().rfind(|known| Some(known.0) == name);
        variable
            .and_then(|&(_, whole)| parts.try_fold(whole, |place, field| f.field(place, field)))
            .filter(|place| place.ty() == self.int)
            .ok_or_else(|| format!("`{word}` is not an int").into())
    }
}
