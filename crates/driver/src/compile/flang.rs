//! Where flang's command differs from clang's.

use std::ffi::OsString;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::process::Command;

use super::{Argument, Product, Role, Settings, c_family};

/// The folder to which flang writes `.mod` files is also one in which it looks for them.
pub(super) fn classify(words: Vec<OsString>) -> (Vec<Argument>, Settings) {
    let (mut arguments, settings) = c_family::classify(words);
    for argument in &mut arguments {
        let first = argument.words[0].as_bytes();
        let folder = (first.strip_prefix(b"-J")).or(first.strip_prefix(b"-module-dir"));
        if let Some(joined) = folder {
            argument.words[0] = std::ffi::OsStr::from_bytes(&[b"-I", joined].concat()).into();
            argument.role = Role::Other;
        }
    }
    (arguments, settings)
}

pub(super) fn output(command: &mut Command, product: Product, output: &Path) {
    // flang cannot turn LLVM's passes off, but can skip all that are optional.
    let flags: &[&str] = match product {
        Product::Object => &["-c"],
        Product::Bitcode => &["-c", "-emit-llvm"],
        Product::Ir => &["-S", "-emit-llvm"],
        Product::UnoptimizedBitcode => &["-c", "-emit-llvm", "-mllvm", "-opt-bisect-limit=0"],
        Product::UnoptimizedIr => &["-S", "-emit-llvm", "-mllvm", "-opt-bisect-limit=0"],
    };
    command.args(flags).args(["-w", "-Qunused-arguments"]);
    command.arg("-J").arg(output.parent().unwrap_or(output));
    command.arg("-o").arg(output);
}
