//! Random overlapping accesses to slots, in both byte orders. `MEMORY_FUNCTIONS=5000` runs more.

use dbgkeep_testkit::Scratch;

use crate::support::*;

const SLOT_BYTES: u64 = 24;

/// Each type with its size, and the casts from and to the integer of that size.
const TYPES: [(&str, u64, &str, &str); 8] = [
    ("i8", 1, "bitcast", "bitcast"),
    ("i16", 2, "bitcast", "bitcast"),
    ("i24", 3, "bitcast", "bitcast"),
    ("i32", 4, "bitcast", "bitcast"),
    ("float", 4, "bitcast", "bitcast"),
    ("<2 x i16>", 4, "bitcast", "bitcast"),
    ("double", 8, "bitcast", "bitcast"),
    ("ptr", 8, "inttoptr", "ptrtoint"),
];

struct Writer {
    random: fastrand::Rng,
    text: String,
    count: usize,
    may_be_volatile: bool,
}

impl Writer {
    fn emit(&mut self, line: String) {
        self.text += &(line + "\n");
    }

    fn value(&mut self, line: String) -> String {
        self.count += 1;
        self.emit(format!("%v{} = {line}", self.count));
        format!("%v{}", self.count)
    }

    fn pointer(&mut self, bytes: u64) -> String {
        let (slot, offset) = (self.random.u8(..2), self.random.u64(..=SLOT_BYTES - bytes));
        let offset = if self.random.bool() {
            offset & !3
        } else {
            offset
        };
        self.value(format!("getelementptr i8, ptr %s{slot}, i64 {offset}"))
    }

    fn hash(&mut self, bits: u64) -> String {
        let hash = self.value("load i128, ptr %hash".to_owned());
        self.value(format!("trunc i128 {hash} to i{bits}"))
    }

    fn access(&mut self) {
        let (ty, bytes, from, to) = self.random.choice(TYPES).unwrap();
        let (bits, length) = (bytes * 8, self.random.u64(..=SLOT_BYTES));
        let is_volatile = self.may_be_volatile && self.random.u8(..20) == 0;
        let volatile = if is_volatile { "volatile" } else { "" };
        let [scalar, pair, a, b] = [bytes, 4, length, length].map(|it| self.pointer(it));
        match self.random.u8(..8) {
            0 => {
                let byte = if self.random.bool() { self.hash(8) } else { "0".to_owned() };
                self.emit(format!("call void @llvm.memset.p0.i64(ptr {a}, i8 {byte}, i64 {length}, i1 {is_volatile})"));
            }
            1 => self.emit(format!("call void @llvm.memmove.p0.p0.i64(ptr {a}, ptr {b}, i64 {length}, i1 {is_volatile})")),
            2 => {
                let (value, to) = (self.value(format!("load [2 x i16], ptr {pair}, align 1")), self.pointer(4));
                self.emit(format!("store [2 x i16] {value}, ptr {to}, align 1"));
            }
            3 | 4 => {
                let integer = if self.random.bool() { self.hash(bits) } else { self.random.i8(..).to_string() };
                let value = self.value(format!("{from} i{bits} {integer} to {ty}"));
                self.emit(format!("store {volatile} {ty} {value}, ptr {scalar}, align 1"));
            }
            _ => {
                let value = self.value(format!("load {volatile} {ty}, ptr {scalar}, align 1"));
                let integer = self.value(format!("{to} {ty} {value} to i{bits}"));
                let wide = self.value(format!("zext i{bits} {integer} to i128"));
                let hash = self.value("load i128, ptr %hash".to_owned());
                let product = self.value(format!("mul i128 {hash}, 1099511628211"));
                let sum = self.value(format!("add i128 {product}, {wide}"));
                self.emit(format!("store i128 {sum}, ptr %hash"));
            }
        }
    }

    fn function(&mut self, index: u64) {
        self.emit(format!(
            "define i64 @f{index}() {{\n%hash = alloca i128\nstore i128 {index}, ptr %hash"
        ));
        self.emit("%s0 = alloca { i64, [4 x i16], double }\n%s1 = alloca [24 x i8]".to_owned());
        self.emit(
            "call void @llvm.memcpy.p0.p0.i64(ptr %s0, ptr @start, i64 24, i1 false)".to_owned(),
        );
        self.emit("call void @llvm.memset.p0.i64(ptr %s1, i8 7, i64 24, i1 false)".to_owned());
        for step in 0..3 {
            let bit = self.hash(1);
            self.emit(format!("br i1 {bit}, label %a{step}, label %b{step}"));
            for arm in ["a", "b"] {
                self.emit(format!("{arm}{step}:"));
                (0..self.random.u8(..4)).for_each(|_| self.access());
                self.emit(format!("br label %join{step}"));
            }
            self.emit(format!("join{step}:"));
            self.access();
        }
        let hash = self.hash(64);
        self.emit(format!("ret i64 {hash}\n}}"));
    }
}

fn module(layout: &str, count: u64, may_be_volatile: bool) -> String {
    let text = format!(
        "target datalayout = \"{layout}\"\n@start = private constant {{ i8, i32, [4 x i8], float, i64 }} \
         {{ i8 1, i32 -2, [4 x i8] c\"abcd\", float 1.5, i64 81985529216486895 }}\n"
    );
    let random = fastrand::Rng::with_seed(3);
    let mut writer = Writer {
        random,
        text,
        count: 0,
        may_be_volatile,
    };
    (0..count).for_each(|index| writer.function(index));
    writer.text
}

#[test]
fn little_endian_functions_compute_the_same() {
    let count = count_from("MEMORY_FUNCTIONS", 100);
    let call = |index| {
        format!(
            "%r{index} = call i64 @f{index}()\ncall i32 (ptr, ...) @printf(ptr @format, i64 %r{index})\n"
        )
    };
    let calls: String = (0..count).map(call).collect();
    let ir = module("", count, true)
        + "@format = constant [5 x i8] c\"%lx\\0A\\00\"\ndeclare i32 @printf(ptr, ...)\n"
        + &format!("define i32 @main() {{\n{calls}ret i32 0\n}}\n");
    let (scratch, after) = (Scratch::new(), transform(&ir, ALL_PASSES));
    assert!(3 * slot_count(&after) < 2 * slot_count(&ir));
    assert_valid(&scratch, "22", &after, "random accesses");
    let [before, after] = [ir, after].map(|ir| execute(&scratch, &ir, 100).unwrap().1);
    assert_eq!(
        before.lines().zip(after.lines()).position(|(a, b)| a != b),
        None
    );
    assert_eq!(after.lines().count() as u64, count);
}

/// Nothing here runs big-endian code, so LLVM folds each function to its result.
#[test]
fn big_endian_functions_fold_to_the_same() {
    let count = count_from("MEMORY_FUNCTIONS", 100);
    let (scratch, ir) = (Scratch::new(), module("E-i64:64", count, false));
    let results = |ir: &str| -> Vec<Option<i64>> {
        let folded = opt(&scratch, "22", "-O2", ir);
        let result = |function: &str| {
            function
                .split_once("ret i64 ")?
                .1
                .lines()
                .next()?
                .parse()
                .ok()
        };
        folded.split("\ndefine ").skip(1).map(result).collect()
    };
    let (before, after) = (results(&ir), results(&transform(&ir, ALL_PASSES)));
    let folded: Vec<(i64, i64)> = before
        .into_iter()
        .zip(after)
        .filter_map(|(a, b)| a.zip(b))
        .collect();
    assert!(
        2 * folded.len() as u64 > count,
        "only {} fold",
        folded.len()
    );
    assert_eq!(folded.iter().find(|(a, b)| a != b), None);
}
