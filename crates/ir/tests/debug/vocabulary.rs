use dbgkeep_ir::debug::vocabulary::*;
use dbgkeep_testkit::Scratch;

/// What LLVM prints for `field` in a node that `template` makes from each value.
fn printed_by_llvm(template: &str, field: &str, values: &[u64]) -> Vec<String> {
    let names: Vec<String> = (0..values.len()).map(|index| format!("!{index}")).collect();
    let mut text = format!(
        "!all = !{{{}}}\n!999999 = !DIFile(filename: \"\", directory: \"\")\n",
        names.join(", ")
    );
    for (name, value) in names.iter().zip(values) {
        text += &format!(
            "{name} = distinct {}\n",
            template.replace('#', &value.to_string())
        );
    }
    let args = ["-S", "-disable-verify", "-disable-auto-upgrade-debug-info"];
    let output = Scratch::new().try_run("opt-22", &args, text.as_bytes());
    assert_eq!(output.code, Some(0), "{}", output.stderr);
    let fields = output.stdout.split(field).skip(1);
    let printed: Vec<_> = fields
        .map(|rest| rest.split([',', ')']).next().unwrap().to_owned())
        .collect();
    assert_eq!(printed.len(), values.len());
    printed
}

#[test]
fn names_are_llvms() {
    let unit = "!DICompileUnit(file: !999999, language: 1, ";
    let cases = [
        (Vocabulary::Tag, "!GenericDINode(", "tag: ", 0xffff),
        (Vocabulary::Encoding, "!DIBasicType(", "encoding: ", 0xff),
        (
            Vocabulary::CallingConvention,
            "!DISubroutineType(types: null, ",
            "cc: ",
            0xff,
        ),
        (
            Vocabulary::Language,
            "!DICompileUnit(file: !999999, ",
            "language: ",
            0x100,
        ),
        (
            Vocabulary::LanguageName,
            "!DICompileUnit(file: !999999, ",
            "sourceLanguageName: ",
            0x100,
        ),
        (
            Vocabulary::MacroKind,
            "!DIMacro(name: \"a\", ",
            "type: ",
            0xff,
        ),
        (Vocabulary::EmissionKind, unit, "emissionKind: ", 3),
        (Vocabulary::NameTableKind, unit, "nameTableKind: ", 3),
    ];
    for (vocabulary, opening, field, last) in cases {
        // LLVM prints a calling convention that has no name as a raw byte.
        let is_printable = |&value: &u64| field != "cc: " || vocabulary.name_of(value).is_some();
        let values: Vec<u64> = (1..=last).filter(is_printable).collect();
        let printed = printed_by_llvm(&format!("{opening}{field}#)"), field, &values);
        for (value, expected) in values.into_iter().zip(printed) {
            let name = vocabulary.name_of(value);
            assert_eq!(name.map_or(value.to_string(), str::to_owned), expected);
            assert_eq!(
                vocabulary.value_of(expected.as_bytes()),
                name.map(|_| value)
            );
        }
    }
}

#[test]
fn flags_split_as_llvm_prints_them() {
    let mut rng = fastrand::Rng::with_seed(1);
    let cases = [
        (FlagSet::Node, "!DIBasicType(flags: #)", "flags: ", 31),
        (
            FlagSet::Subprogram,
            "!DISubprogram(spFlags: #)",
            "spFlags: ",
            12,
        ),
    ];
    for (set, template, field, width) in cases {
        let values: Vec<u64> = (0..500).map(|_| rng.u64(1..1 << width)).collect();
        for (&bits, expected) in values.iter().zip(printed_by_llvm(template, field, &values)) {
            let (names, rest) = set.split(bits);
            let named = names
                .iter()
                .map(|name| set.value_of(name.as_bytes()).unwrap());
            assert_eq!(named.fold(rest, |all, flag| all | flag), bits);
            let mut words: Vec<String> = names.iter().map(|name| name.to_string()).collect();
            words.extend((rest != 0).then(|| rest.to_string()));
            assert_eq!(words.join(" | "), expected);
        }
    }
}
