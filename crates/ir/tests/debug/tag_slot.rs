use dbgkeep_ir::debug::tag_slots;
use dbgkeep_ir::{Module, text};
use dbgkeep_testkit::Scratch;

const SLOTS: &[u8] = include_bytes!("inputs/slots.ll");

/// With the tag offsets that HWASan gives the first two slots on AArch64.
fn tagged(mut module: Module) -> Module {
    let function = module.find_global(b"f").unwrap();
    module.with_body(function, |module, body| {
        let tags: Vec<_> = body.insts().zip([0, 128]).collect();
        tag_slots(module, body, &tags);
    });
    module
}

fn expressions(module: &Module) -> Vec<String> {
    let body = module.body(module.find_global(b"f").unwrap()).unwrap();
    let ids = body.records().flat_map(|record| {
        let address = body[record]
            .assignment
            .as_ref()
            .map(|assign| assign.address_expression);
        body[record].expression.into_iter().chain(address)
    });
    ids.map(|id| module.metadata.expression(id).unwrap().to_string())
        .collect()
}

#[test]
fn tags_every_record_as_hwasan_does() {
    let hwasan = Scratch::new().try_run("opt-22", &["-S", "-passes=hwasan"], SLOTS);
    let mut expected = expressions(&text::read(hwasan.stdout.as_bytes()).unwrap());
    assert_eq!(expected[0], "!DIExpression(DW_OP_LLVM_tag_offset, 0)");
    assert_eq!(
        expected.pop().unwrap(),
        "!DIExpression(DW_OP_LLVM_tag_offset, 128)"
    );
    expected.push("!DIExpression(DW_OP_LLVM_tag_offset, 128, DW_OP_stack_value)".into());

    let once = tagged(text::read(SLOTS).unwrap());
    assert_eq!(expressions(&once), expected);
    assert_eq!(expressions(&tagged(once)), expected);
}

#[test]
fn a_pointer_to_the_slot_stays_a_value() {
    let scratch = Scratch::new();
    scratch.write("slots.ll", text::write(&tagged(text::read(SLOTS).unwrap())));
    scratch.run("llc-22", &["-O2", "-filetype=obj", "slots.ll"]);
    let pointer = scratch.run("llvm-dwarfdump-22", &["--name=pointer", "slots.o"]);
    assert!(pointer.contains("DW_OP_stack_value"), "{pointer}");
    let declared = scratch.run("llvm-dwarfdump-22", &["--name=declared", "slots.o"]);
    assert!(
        declared.contains("DW_AT_LLVM_tag_offset\t(0x00)"),
        "{declared}"
    );
}
