//! Two stores from `#include`d files become one, at a position that its file really has.

use dbgkeep::ir::{Field, Op};
use dbgkeep::passes::{self, Pass};

#[test]
fn merge_code_finds_the_shared_position() {
    let mut module = dbgkeep::read(include_bytes!("inputs/pick.ll")).unwrap();
    passes::run(&mut module, &[Pass::MergeCode]).unwrap();
    for (function, file, line) in [
        ("pick", "wrap.inc", 50),
        ("twice", "up.inc", 70),
        ("clash", "pick.c", 30),
    ] {
        let body = module
            .body(module.find_global(function.as_bytes()).unwrap())
            .unwrap();
        // The stores of the parameters have no location.
        let stores = body
            .insts()
            .filter(|&inst| matches!(body[inst].op, Op::Store(_)));
        let locations: Vec<_> = stores.filter_map(|store| body[store].location).collect();
        assert_eq!(locations.len(), 1, "{function}");
        let location = module.node(locations[0]);
        let filename = location.file().unwrap().text(Field::Filename).unwrap();
        assert!(filename.ends_with(file.as_bytes()), "{function}");
        assert_eq!(location.line(), line, "{function}");
    }
}
