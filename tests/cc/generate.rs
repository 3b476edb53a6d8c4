//! Random C programs with loops, structs, floats and inlining, and no undefined behaviour.

use std::fmt::Write;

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

#[derive(Default, Clone)]
struct Scope {
    integers: Vec<String>,
    counters: Vec<String>,
    floats: Vec<String>,
}

struct Generator {
    random: fastrand::Rng,
    text: String,
    names: u32,
    functions: u32,
}

pub fn program(seed: u64) -> String {
    let mut generator = Generator {
        random: fastrand::Rng::with_seed(seed),
        text: PRELUDE.to_owned(),
        names: 0,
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
    generator.text += "int main(void) {\n  unsigned cell = input;\n";
    for (function, argument) in [(2, 1), (3, 2), (4, 3), (3, 40), (4, 11)] {
        generator.line(format!(
            "note(f{function}(input + {argument}, input * {argument}, input / 2.0, &cell));"
        ));
    }
    generator.text + "  return 0;\n}\n"
}

impl Generator {
    fn line(&mut self, line: String) {
        writeln!(self.text, "  {line}").unwrap();
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.random.usize(..choices.len())].clone()
    }

    fn function(&mut self, kind: &str) {
        writeln!(
            self.text,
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
        self.line(format!("return {result};\n}}"));
        self.functions += 1;
    }

    /// Of type `unsigned` or wider, so that it wraps round.
    fn integer(&mut self, scope: &Scope, depth: u32) -> String {
        let choice = self.random.u32(..if depth == 0 { 4 } else { 14 });
        let mut operand = || self.integer(scope, depth.saturating_sub(1));
        match choice {
            0 => format!("{}u", self.random.u32(..40)),
            1 if !scope.counters.is_empty() => format!("(unsigned){}", self.pick(&scope.counters)),
            1..4 => format!(
                "({}){}",
                self.pick(&["unsigned", "unsigned", "unsigned long"]),
                self.pick(&scope.integers)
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
                self.pick(&[">>", "<<", "/", "%"]),
                self.random.u32(1..9)
            ),
            7 => format!("items[{} & 3].count", operand()),
            _ => format!(
                "({} {} {})",
                operand(),
                self.pick(&["+", "+", "-", "*", "^", "&", "|"]),
                self.integer(scope, depth - 1)
            ),
        }
    }

    fn float(&mut self, scope: &Scope) -> String {
        let (left, right) = (self.pick(&scope.floats), self.pick(&scope.floats));
        match self.random.u32(..4) {
            0 => format!("{left} / 3.0 + {right}"),
            1 => format!("{left} - ({} & 255)", self.integer(scope, 1)),
            2 => format!("items[{} & 3].weight * {left}", self.integer(scope, 0)),
            _ => format!("{left} * 0.5"),
        }
    }

    fn block(&mut self, mut scope: Scope, count: u32, depth: u32) -> Scope {
        for _ in 0..count {
            self.statement(&mut scope, depth);
        }
        scope
    }

    fn statement(&mut self, scope: &mut Scope, depth: u32) {
        let (value, target) = (self.integer(scope, 2), self.pick(&scope.integers));
        let line = match self.random.u32(..if depth == 0 { 13 } else { 18 }) {
            0..4 => {
                scope.integers.push(self.name("v"));
                format!("{} v{} = {value};", self.pick(&TYPES), self.names)
            }
            4 => format!("{target} = {value};"),
            5 => format!("{target} = {target} + 0ul + {};", self.integer(scope, 0)),
            6 => {
                let value = self.float(scope);
                scope.floats.push(self.name("d"));
                format!(
                    "{} d{} = {value};",
                    self.pick(&["double", "double", "float"]),
                    self.names
                )
            }
            7 => {
                let (name, total, weight) =
                    (self.name("s"), self.integer(scope, 1), self.float(scope));
                scope
                    .integers
                    .extend([format!("{name}.count"), format!("{name}.total")]);
                format!("struct item {name} = {{{value}, {total}, {weight}}};")
            }
            8 if self.functions > 0 => {
                let (cell, callee) = (self.name("c"), self.random.u32(..self.functions.min(3)));
                self.line(format!("unsigned {cell} = {value};"));
                let arguments = format!(
                    "{}, {}, {}",
                    self.integer(scope, 1),
                    self.integer(scope, 0),
                    self.pick(&scope.floats)
                );
                scope.integers.extend([cell.clone(), format!("{cell}r")]);
                format!("unsigned {cell}r = f{callee}({arguments}, &{cell});")
            }
            9 => format!("table[{} & 15] = {value};", self.integer(scope, 0)),
            10 => format!("note({});", self.random.u32(..9)),
            8 | 11 => format!("note({value});"),
            12 => format!("note({} > 2.0);", self.pick(&scope.floats)),
            13 | 14 => {
                let other = self.integer(scope, 0);
                let comparison = self.pick(&["<", "==", "&", ">="]);
                self.line(format!("if ({value} {comparison} {other}) {{"));
                self.block(scope.clone(), 2, depth - 1);
                if self.random.bool() {
                    self.line("} else {".into());
                    self.block(scope.clone(), 2, depth - 1);
                }
                "}".into()
            }
            _ => self.counted_loop(scope, &value, depth),
        };
        self.line(line);
    }

    fn counted_loop(&mut self, scope: &Scope, value: &str, depth: u32) -> String {
        let (counter, limit) = (self.name("i"), self.name("n"));
        let bound = if self.random.u32(..3) == 0 {
            "3".to_owned()
        } else {
            format!("2 + ({value} & 3)")
        };
        self.line(format!("int {limit} = {bound};"));
        let header = match self.random.u32(..4) {
            0 => format!("for (int {counter} = {limit}; {counter} > 0; {counter}--) {{"),
            1 => format!(
                "for (unsigned long {counter} = 1; {counter} < 2 * {limit}; {counter} += 2) {{"
            ),
            _ => format!("for (int {counter} = 0; {counter} < {limit}; {counter}++) {{"),
        };
        self.line(header);
        let mut inner = scope.clone();
        inner.counters.push(counter.clone());
        let mut inner = self.block(inner, 2, depth - 1);
        if self.random.u32(..4) == 0 {
            let exit = self.pick(&["break", "continue"]);
            self.line(format!("if (table[{counter}] == 4)\n    {exit};"));
        }
        self.statement(&mut inner, 0);
        "}".into()
    }
}
