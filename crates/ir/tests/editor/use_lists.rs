//! The use lists after random edits, against a scan of the function.

use dbgkeep_ir::edit::{DebugUses, Editor, Position, Use};
use dbgkeep_ir::{Body, InstId, MdId, Module, Op, Record, TypeId, Value};

fn edit_at_random(editor: &mut Editor<'_>, random: &mut fastrand::Rng, values: &mut Vec<Value>) {
    let insts: Vec<InstId> = editor.insts().collect();
    let end = Position::End(editor.entry_block().unwrap());
    let some: Vec<Value> = (0..random.usize(2..6))
        .map(|_| *random.choice(&*values).unwrap())
        .collect();
    let node = editor.module_mut().metadata.add_tuple([] as [MdId; 0]);
    match (random.choice(insts), random.u8(..8)) {
        (Some(inst), 0) => editor.erase(inst, DebugUses::Salvage),
        (Some(inst), 1) => editor.set_operands(inst, &some),
        (Some(inst), 2) => editor.set_operand(inst, 1, some[0]),
        (_, 3) => editor.replace_uses(some[0], some[1]),
        (_, 4) => {
            let record = editor.insert_record(end, Record::value(some[0], node, node, node));
            editor.update_record(record, |record| record.set_arg_list(&some));
        }
        _ => values.push(
            editor
                .at(end, None)
                .insert(Op::Select, TypeId::I1, &some)
                .into(),
        ),
    }
}

#[test]
fn use_lists_stay_exact() {
    for seed in 0..50 {
        let mut random = fastrand::Rng::with_seed(seed);
        let (mut module, mut body) = (Module::new(), Body::new(&[TypeId::I1]));
        let mut editor = Editor::new(&mut module, &mut body);
        editor.add_block("");
        let argument = editor.arguments().next().unwrap();
        let mut values = vec![argument.into(), editor.poison(TypeId::I1)];
        (0..100).for_each(|_| edit_at_random(&mut editor, &mut random, &mut values));
        for value in values {
            let mut listed: Vec<Use> = editor.uses(value).collect();
            listed.sort_by_key(|found| (found.user, found.operand));
            let operands =
                |user| (0..editor.operands(user).len()).map(move |operand| Use { user, operand });
            let scanned = editor.insts().flat_map(operands);
            assert!(
                scanned
                    .filter(|it| editor.operands(it.user)[it.operand] == value)
                    .eq(listed)
            );
            let naming = editor
                .records()
                .filter(|&it| editor[it].values().contains(&value));
            assert!(naming.eq(editor.debug_users(value)));
        }
    }
}
