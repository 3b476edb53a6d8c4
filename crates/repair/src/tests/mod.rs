//! Each stage by itself, on small C functions that clang compiles. The function is always `f`.

mod checker;
mod stages;

use dbgkeep_dwarf::edit::File;
use dbgkeep_ir::Module;
use dbgkeep_testkit::Scratch;

use crate::analysis::Analysis;
use crate::ids::InstructionId;
use crate::report::Obstacle;
use crate::term::Terms;
use crate::{Binary, Sources};

const PRELUDE: &str = "long get(long); void note(long); void fill(void *);\n";

struct Compiled {
    object: Vec<u8>,
    module: Module,
}

impl Compiled {
    fn new(source: &str) -> Self {
        Self::from_two(source, source, &[])
    }

    /// The object of one text, with the IR of another.
    fn from_two(code: &str, source: &str, flags: &[&str]) -> Self {
        let scratch = Scratch::new();
        let compile = |text: &str, product: &[&str]| {
            scratch.write("a.c", format!("{PRELUDE}{text}"));
            scratch.run(
                "clang-22",
                &[&["-g", "-O2", "a.c", "-o", "out"], product, flags].concat(),
            );
            std::fs::read(scratch.path("out")).unwrap()
        };
        let ir = compile(
            source,
            &["-S", "-emit-llvm", "-Xclang", "-disable-llvm-passes"],
        );
        Self {
            object: compile(code, &["-c"]),
            module: dbgkeep_ir::text::read(&ir).unwrap(),
        }
    }

    fn analyse<T>(
        &self,
        work: impl for<'a> FnOnce(&mut Terms, &'a Analysis<'a>) -> T,
    ) -> Result<T, Obstacle> {
        let file = File::parse(&self.object).unwrap();
        let units = file.units().unwrap();
        let binary = Binary::new(&file, &units).unwrap();
        let mut functions = units[0].functions.iter();
        let function = functions.find(|it| it.linkage_name == b"f").unwrap();
        Sources::new(&binary, &self.module, false).analyse(&units[0], function, work)
    }

    fn dump(&self) -> String {
        crate::dump(&self.object, &self.module, "f")
            .unwrap()
            .unwrap()
    }
}

/// In the order of their addresses.
fn calls(analysis: &Analysis) -> Vec<InstructionId> {
    let code = analysis.code;
    code.instructions
        .ids()
        .filter(|&it| code.makes_call(it))
        .collect()
}
