//! Writes random coroutines. They have no undefined behaviour, and they end.

use fastrand::Rng;

const PRELUDE: &str = r#"#include "support.h"
typedef unsigned long Word;
struct Pair {
  unsigned a; Word b;
  Pair(Word seed) : a(seed), b(seed * 3) {}
  Word &pick() { return b; }
  void add(Word more) { a += more; }
};
Word *remembered;
OPAQUE void remember(Word *address) noexcept { remembered = address; }
OPAQUE Word recall() noexcept { return remembered ? ++*remembered : 0; }
struct Remember {
  Word *previous = remembered;
  Remember(Word &value) { remember(&value); }
  ~Remember() { remember(previous); }
};
struct Perhaps : Park {
  bool await_ready() { return value % 3 == 0; }
  bool await_suspend(Handle waiter) { return value % 3 == 1 && (parked = waiter); }
};
Task child(Word value) { co_return fail_if(co_await Park{(long)value} % 11 == 0, value / 2); }
"#;

/// A program that runs the coroutine whose number it is given: to the end, and then cut short.
pub fn program(seed: u64, count: usize) -> String {
    let mut writer = Writer {
        rng: Rng::with_seed(seed),
        places: Vec::new(),
        names: 0,
        in_loop: false,
        is_tight: false,
    };
    let mut source = PRELUDE.to_owned();
    for number in 0..count {
        writer.places = ["first", "pair.a", "pair.b"].map(String::from).into();
        let body = writer.statements(3, 7);
        let result = writer.places.join(" + ");
        source += &format!(
            "Task body{number}(Word first, Pair pair) {{\n{body}co_return {result};\n}}\n"
        );
    }
    let bodies: Vec<String> = (0..count).map(|number| format!("body{number}")).collect();
    source
        + &format!(
            "int main(int, char **argv) {{
               Task (*bodies[])(Word, Pair) = {{{}}};
               for (Word input = 1; input < 40; input++)
                 bodies[atoi(argv[1])](input, input * 7).print(input < 12 ? -1 : input / 2 - 5);
             }}\n",
            bodies.join(", ")
        )
}

struct Writer {
    rng: Rng,
    /// The initialised, unsigned lvalues that are in scope.
    places: Vec<String>,
    names: usize,
    in_loop: bool,
    /// Inside a loop that is to have neither calls nor suspends.
    is_tight: bool,
}

impl Writer {
    fn statements(&mut self, depth: u32, count: usize) -> String {
        (0..count).map(|_| self.statement(depth) + "\n").collect()
    }

    fn block(&mut self, depth: u32) -> String {
        let (outer, count) = (self.places.len(), self.rng.usize(1..4));
        let statements = self.statements(depth - 1, count);
        self.places.truncate(outer);
        format!("{{\n{statements}}}")
    }

    fn statement(&mut self, depth: u32) -> String {
        let size = 1 + u32::from(self.rng.u32(0..4) == 0);
        let (place, value) = (self.place(), self.expression(size));
        match self.rng.u32(0..if depth == 0 { 12 } else { 19 }) {
            0..=3 => self.declaration(&value),
            // A value is computed first, so that nothing is changed twice in one expression.
            4..=6 => format!("{{ Word next = {value}; {place} += next; }}"),
            7 if self.in_loop => {
                let jump = self.rng.choice(["break", "continue"]).unwrap();
                format!("if ({value} % 4 == 0) {jump};")
            }
            7..=11 if self.is_tight => format!("pair.add({value});"),
            7 | 8 => format!("say(\"value\", {value});"),
            9 => format!("co_await Park{{}}; say(\"place\", {place});"),
            10 => format!("fail_if({value} % 13 == 0, {place});"),
            11 => format!("if ({value} % 17 == 0) co_return {place};"),
            12 | 13 => format!(
                "if ({value} % 2) {} else {}",
                self.block(depth),
                self.block(depth)
            ),
            14..=16 => self.repetition(depth),
            17 => {
                let (a, b, c) = (self.block(depth), self.block(depth), self.block(depth));
                format!("switch ({value} % 3) {{ case 0: {a} case 1: {b} break; default: {c} }}")
            }
            _ if self.is_tight => self.block(depth),
            _ => format!(
                "try {} catch (Failure failure) {{ {place} ^= failure.code; }}",
                self.block(depth)
            ),
        }
    }

    fn repetition(&mut self, depth: u32) -> String {
        let (counter, outer) = (self.name(), (self.in_loop, self.is_tight));
        (self.in_loop, self.is_tight) = (true, self.is_tight || self.rng.bool());
        let (turns, body) = (self.rng.u32(1..5), self.block(depth));
        (self.in_loop, self.is_tight) = outer;
        match self.rng.bool() {
            true => format!("for (int {counter} = 0; {counter} < {turns}; {counter}++) {body}"),
            false => format!("int {counter} = {turns}; do {body} while (--{counter});"),
        }
    }

    fn declaration(&mut self, value: &str) -> String {
        let (name, other) = (self.name(), self.place());
        let (text, place) = match self.rng.u32(0..if self.is_tight { 6 } else { 9 }) {
            0 | 1 => {
                let ty = self
                    .rng
                    .choice(["Word", "unsigned", "unsigned char", "alignas(16) Word"]);
                (format!("{} {name} = {value};", ty.unwrap()), name)
            }
            2 => (
                format!("unsigned {name}[5] = {{1, (unsigned){value}}};"),
                format!("{name}[first % 5]"),
            ),
            3 => (
                format!("Pair {name}({value});"),
                format!("{name}.{}", self.rng.choice(["a", "pick()"]).unwrap()),
            ),
            4 => (format!("auto *{name} = &{other};"), format!("(*{name})")),
            5 => (
                format!("auto {name} = [&]() -> auto & {{ return {other}; }};"),
                format!("{name}()"),
            ),
            6 | 7 => (format!("Noisy {name}({value} % 1000);"), other),
            _ => (
                format!("Word {name} = {value}; Remember {name}_guard({name});"),
                other,
            ),
        };
        self.places.push(place);
        text
    }

    /// An expression of type `Word` that changes none of `places`.
    fn expression(&mut self, depth: u32) -> String {
        if depth == 0 {
            return format!("(Word){}", self.place());
        }
        let (a, b) = (self.expression(depth - 1), self.expression(depth - 1));
        match self.rng.u32(0..if self.is_tight { 9 } else { 14 }) {
            0..=2 => a,
            3..=5 => format!("({a} * {} + {b})", self.rng.u32(1..9)),
            6 | 7 => format!("({a} ^ {b} >> 1)"),
            8 => format!("({a} % 2 ? {b} : {})", self.expression(depth - 1)),
            9 => format!("({a} + co_await Park{{(long){b}}})"),
            10 => format!("(Word)co_await Perhaps{{{{(long){a}}}}}"),
            11 => format!("({a} - co_await child({b}))"),
            12 => format!("({a} + recall())"),
            _ => format!("((Word)Noisy({a} % 1000).id + {b})"),
        }
    }

    fn place(&mut self) -> String {
        self.rng.choice(&self.places).unwrap().clone()
    }

    fn name(&mut self) -> String {
        self.names += 1;
        format!("v{}", self.names)
    }
}
