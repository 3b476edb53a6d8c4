//! Baselines and saved losses. `DBGKEEP_MUTATIONS` is the number of runs, as for the other inputs.

use dbgkeep_testkit::{Scratch, repository_path};
use fastrand::Rng;

use crate::dbgkeep;
use crate::mutate::Dictionary;
use crate::mutations::rounds;

#[test]
fn baselines() {
    let scratch = Scratch::new();
    let source = repository_path("tests/binary/inputs/kinds.c");
    scratch.run("clang-22", &["-g", "-O2", "-c", source.to_str().unwrap()]);
    let saved = dbgkeep(&scratch, "coverage kinds.o --save -").stdout;
    let command = "coverage kinds.o --baseline damaged --html out";
    survives_damage(&scratch, saved.into_bytes(), command);
}

#[test]
fn saved_losses() {
    let saved = std::fs::read(repository_path("tests/product/promised/losses-1.json")).unwrap();
    survives_damage(&Scratch::new(), saved, "losses --merge damaged --html out");
}

fn survives_damage(scratch: &Scratch, saved: Vec<u8>, command: &str) {
    scratch.write(
        "damaged",
        format!("{{\"version\": 1, \"a\": {}", "[".repeat(1 << 20)),
    );
    assert_eq!(dbgkeep(scratch, command).code, Some(2));

    let (dictionary, rounds) = (Dictionary::of(std::slice::from_ref(&saved)), rounds(40));
    let is_read = |&round: &u64| {
        scratch.write(
            "damaged",
            dictionary.damage(&saved, &mut Rng::with_seed(round)),
        );
        dbgkeep(scratch, command).code != Some(2)
    };
    let read = (0..rounds).filter(is_read).count() as u64;
    assert!(0 < read && read < rounds, "{read} of {rounds} were read");
}
