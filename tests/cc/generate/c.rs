//! C programs with loops, structs, floats and inlining. C++ adds its own statements to them.

use std::fmt::Write;

use super::{Scope, Text};

const PRELUDE: &str = "\
volatile long seen;
volatile unsigned input = 7;
unsigned table[16] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8, 9, 7, 9, 3};
struct item { unsigned count; long total; double weight; };
struct item items[4] = {{1, 2, 0.5}, {3, 4, 1.5}, {5, 6, 2.5}, {7, 8, 3.5}};
__attribute__((noinline)) void note(long value) {
  seen = value;
}
";
const TYPES: [&str; 5] = ["unsigned", "int", "long", "unsigned char", "unsigned long"];

const CPP_PRELUDE: &str = "\
struct Guard {
  unsigned id;
  ~Guard() {
    note(id);
  }
};
template <class T> struct Total {
  T sum = 0;
  unsigned count = 0;
  void add(const T &amount) {
    sum = sum + amount;
    count++;
  }
};
struct Digits {
  const unsigned *first;
  unsigned long size;
  const unsigned *begin() const { return first; }
  const unsigned *end() const { return first + size; }
};
template <class T> const T &larger(const T &left, const T &right) {
  return left < right ? right : left;
}
__attribute__((noinline)) void refuse_odd(unsigned value) {
  if (value & 1)
    throw value;
}
";

struct Generator {
    out: Text,
    is_cpp: bool,
    functions: u32,
}

pub fn program(seed: u64) -> String {
    generate(Text::new(seed, PRELUDE), false)
}

pub fn cpp_program(seed: u64) -> String {
    generate(Text::new(seed, &[PRELUDE, CPP_PRELUDE].concat()), true)
}

fn generate(out: Text, is_cpp: bool) -> String {
    let mut generator = Generator {
        out,
        is_cpp,
        functions: 0,
    };
    let kinds = [
        "static inline",
        "static inline",
        "static __attribute__((noinline))",
        "__attribute__((noinline))",
        "__attribute__((noinline))",
    ];
    kinds.into_iter().for_each(|kind| generator.function(kind));
    generator.out.text += "int main(void) {\n  unsigned cell = input;\n";
    for (function, argument) in [(2, 1), (3, 2), (4, 3), (3, 40), (4, 11)] {
        generator.out.line(format!(
            "note(f{function}(input + {argument}, input * {argument}, input / 2.0, &cell));"
        ));
    }
    generator.out.text + "  return 0;\n}\n"
}

impl Generator {
    fn function(&mut self, kind: &str) {
        writeln!(
            self.out.text,
            "{kind} unsigned f{}(unsigned a, long b, double x, unsigned *p) {{",
            self.functions
        )
        .unwrap();
        let scope = Scope {
            integers: ["a", "b", "*p"].map(Into::into).into(),
            floats: vec!["x".into()],
            ..Scope::default()
        };
        let (count, depth) = if self.functions < 2 { (4, 1) } else { (9, 2) };
        let scope = self.block(scope, count, depth);
        let result = self.integer(&scope, 2);
        self.out.line(format!("return {result};\n}}"));
        self.functions += 1;
    }

    /// Of type `unsigned` or wider, so that it wraps round.
    fn integer(&mut self, scope: &Scope, depth: u32) -> String {
        let choice = self.out.random.u32(..if depth == 0 { 4 } else { 14 });
        let mut operand = || self.integer(scope, depth.saturating_sub(1));
        match choice {
            0 => format!("{}u", self.out.random.u32(..40)),
            1 if !scope.counters.is_empty() => {
                format!("(unsigned){}", self.out.pick(&scope.counters))
            }
            1..4 => format!(
                "({}){}",
                self.out.pick(&["unsigned", "unsigned", "unsigned long"]),
                self.out.pick(&scope.integers)
            ),
            4 => format!("table[{} & 15]", operand()),
            5 => format!(
                "({} < {} ? {} : {})",
                operand(),
                operand(),
                operand(),
                operand()
            ),
            6 => format!(
                "({} {} {}u)",
                operand(),
                self.out.pick(&[">>", "<<", "/", "%"]),
                self.out.random.u32(1..9)
            ),
            7 => format!("items[{} & 3].count", operand()),
            _ => format!(
                "({} {} {})",
                operand(),
                self.out.pick(&["+", "+", "-", "*", "^", "&", "|"]),
                self.integer(scope, depth - 1)
            ),
        }
    }

    fn float(&mut self, scope: &Scope) -> String {
        let (left, right) = (self.out.pick(&scope.floats), self.out.pick(&scope.floats));
        match self.out.random.u32(..4) {
            0 => format!("{left} / 3.0 + {right}"),
            1 => format!("{left} - ({} & 255)", self.integer(scope, 1)),
            2 => format!("items[{} & 3].weight * {left}", self.integer(scope, 0)),
            _ => format!("{left} * 0.5"),
        }
    }

    fn block(&mut self, mut scope: Scope, count: u32, depth: u32) -> Scope {
        for _ in 0..count {
            match self.is_cpp && self.out.random.u32(..3) == 0 {
                true => self.cpp_statement(&mut scope, depth),
                false => self.statement(&mut scope, depth),
            }
        }
        scope
    }

    fn statement(&mut self, scope: &mut Scope, depth: u32) {
        let (value, target) = (self.integer(scope, 2), self.out.pick(&scope.integers));
        let line = match self.out.random.u32(..if depth == 0 { 13 } else { 18 }) {
            0..4 => {
                scope.integers.push(self.out.name("v"));
                format!("{} v{} = {value};", self.out.pick(&TYPES), self.out.names)
            }
            4 => format!("{target} = {value};"),
            5 => format!("{target} = {target} + 0ul + {};", self.integer(scope, 0)),
            6 => {
                let value = self.float(scope);
                scope.floats.push(self.out.name("d"));
                format!(
                    "{} d{} = {value};",
                    self.out.pick(&["double", "double", "float"]),
                    self.out.names
                )
            }
            7 => {
                let (name, total, weight) = (
                    self.out.name("s"),
                    self.integer(scope, 1),
                    self.float(scope),
                );
                scope
                    .integers
                    .extend([format!("{name}.count"), format!("{name}.total")]);
                format!("struct item {name} = {{{value}, {total}, {weight}}};")
            }
            8 if self.functions > 0 => {
                let (cell, callee) = (
                    self.out.name("c"),
                    self.out.random.u32(..self.functions.min(3)),
                );
                self.out.line(format!("unsigned {cell} = {value};"));
                let arguments = format!(
                    "{}, {}, {}",
                    self.integer(scope, 1),
                    self.integer(scope, 0),
                    self.out.pick(&scope.floats)
                );
                scope.integers.extend([cell.clone(), format!("{cell}r")]);
                format!("unsigned {cell}r = f{callee}({arguments}, &{cell});")
            }
            9 => format!("table[{} & 15] = {value};", self.integer(scope, 0)),
            10 => format!("note({});", self.out.random.u32(..9)),
            8 | 11 => format!("note({value});"),
            12 => format!("note({} > 2.0);", self.out.pick(&scope.floats)),
            13 | 14 => {
                let other = self.integer(scope, 0);
                let comparison = self.out.pick(&["<", "==", "&", ">="]);
                self.out
                    .line(format!("if ({value} {comparison} {other}) {{"));
                self.block(scope.clone(), 2, depth - 1);
                if self.out.random.bool() {
                    self.out.line("} else {");
                    self.block(scope.clone(), 2, depth - 1);
                }
                "}".into()
            }
            _ => self.counted_loop(scope, &value, depth),
        };
        self.out.line(line);
    }

    fn cpp_statement(&mut self, scope: &mut Scope, depth: u32) {
        let (value, other) = (self.integer(scope, 2), self.integer(scope, 1));
        let (name, target) = (self.out.name("o"), self.out.pick(&scope.integers));
        let mut inner = scope.clone();
        inner.counters.push(name.clone());
        let (declared, line) = match self.out.random.u32(..if depth == 0 { 5 } else { 7 }) {
            0 => ("", format!("auto &{name} = {target};")),
            1 => (".id", format!("Guard {name}{{unsigned({value})}};")),
            2 => (
                ".sum",
                format!(
                    "Total<unsigned long> {name};\n  {name}.add({value});\n  {name}.add({other});"
                ),
            ),
            3 => ("", format!("long {name} = larger<long>({value}, {other});")),
            4 => {
                let capture = self.out.pick(&["&", "="]);
                let body = format!("unsigned twice = k * 2;\n    return twice ^ {other};");
                let lambda =
                    format!("auto {name}f = [{capture}](unsigned k) {{\n    {body}\n  }};");
                (
                    "",
                    format!("{lambda}\n  unsigned {name} = {name}f({name}f({value}));"),
                )
            }
            5 => {
                let digits = format!("Digits{{table, 2 + ({value} & 3)}}");
                self.out
                    .line(format!("for (const unsigned &{name} : {digits}) {{"));
                self.block(inner, 3, depth - 1);
                return self.out.line("}");
            }
            _ => {
                self.out.line("try {");
                let tried = self.block(scope.clone(), 2, depth - 1);
                let argument = self.integer(&tried, 1);
                self.out.line(format!("refuse_odd({argument});"));
                self.block(tried, 1, 0);
                self.out.line(format!("}} catch (unsigned {name}) {{"));
                self.block(inner, 2, 0);
                return self.out.line("}");
            }
        };
        scope.integers.push(format!("{name}{declared}"));
        self.out.line(line);
    }

    fn counted_loop(&mut self, scope: &Scope, value: &str, depth: u32) -> String {
        let (counter, limit) = (self.out.name("i"), self.out.name("n"));
        let bound = if self.out.random.u32(..3) == 0 {
            "3".to_owned()
        } else {
            format!("2 + ({value} & 3)")
        };
        self.out.line(format!("int {limit} = {bound};"));
        let header = match self.out.random.u32(..4) {
            0 => format!("for (int {counter} = {limit}; {counter} > 0; {counter}--) {{"),
            1 => format!(
                "for (unsigned long {counter} = 1; {counter} < 2 * {limit}; {counter} += 2) {{"
            ),
            _ => format!("for (int {counter} = 0; {counter} < {limit}; {counter}++) {{"),
        };
        self.out.line(header);
        let mut inner = scope.clone();
        inner.counters.push(counter.clone());
        let mut inner = self.block(inner, 2, depth - 1);
        if self.out.random.u32(..4) == 0 {
            let exit = self.out.pick(&["break", "continue"]);
            self.out
                .line(format!("if (table[{counter}] == 4)\n    {exit};"));
        }
        self.statement(&mut inner, 0);
        "}".into()
    }
}
