//! Looks up what the bodies name: metadata in the embedded module, and registers in the target.

use dbgkeep_ir::Module;
use dbgkeep_ir::debug::expression::Expression;
use hashbrown::HashSet;

use super::ReadError;
use super::error::Parsed;
use super::scan::{leading_number, number, quoted};
use crate::model::{MachineFunction, Meaning, MirFile, Operand, Position, Symbol};
use crate::target::Target;

pub(super) fn resolve(file: &mut MirFile) -> Parsed<()> {
    let target = Target::named_by(&file.module);
    for function in &mut file.functions {
        let local = local_numbers(function)?;
        let meaning = |symbol| {
            let found = match function.text(symbol) {
                [b'$', name @ ..] if target.is_some_and(|target| !target.has_register(name)) => {
                    Err("the target has no such register".to_owned())
                }
                [b'!', digits @ ..]
                    if number::<u32>(digits).is_some_and(|n| local.contains(&n)) =>
                {
                    Ok(Meaning::None)
                }
                text => meaning(text, &mut file.module),
            };
            found.map_err(|reason| error_at_first_use(function, symbol, &reason))
        };
        function.meanings = function.symbols.all().map(meaning).collect::<Parsed<_>>()?;
    }
    Ok(())
}

/// The numbers that `machineMetadataNodes` defines. They are alias scopes, never debug info.
pub(super) fn local_numbers(function: &MachineFunction) -> Parsed<HashSet<u32>> {
    let nodes = function.fields.list("machineMetadataNodes")?.iter();
    let number = |text: &str| Some(leading_number(text.strip_prefix('!')?.as_bytes())?.0);
    Ok(nodes.filter_map(|node| number(node.text()?)).collect())
}

fn meaning(text: &[u8], module: &mut Module) -> Result<Meaning, String> {
    let whole = |length: usize| {
        (length == text.len())
            .then_some(())
            .ok_or("unexpected text follows the node")
    };
    let node = match text {
        [b'!', digits @ ..] if let Some(number) = number::<u32>(digits) => module
            .metadata
            .by_number(number)
            .ok_or("the embedded module does not define it")?,
        _ if text.starts_with(b"!DIExpression") => {
            let (expression, length) =
                Expression::parse(text).map_err(|error| error.to_string())?;
            whole(length)?;
            return Ok(Meaning::Expression(Box::new(expression)));
        }
        _ if text.starts_with(b"!") || text.starts_with(b"distinct ") => {
            let read = dbgkeep_ir::text::read_metadata(module, text);
            let (node, length) = read.map_err(|error| error.message().to_string())?;
            whole(length)?;
            node
        }
        _ => return Ok(Meaning::None),
    };
    let expression = module.metadata.expression(node);
    Ok(expression.map_or(Meaning::Node(node), |it| {
        Meaning::Expression(Box::new(it.clone()))
    }))
}

fn error_at_first_use(function: &MachineFunction, symbol: Symbol, reason: &str) -> ReadError {
    let names_it = |operand: &Operand| matches!(*operand, Operand::Metadata(name) | Operand::Register { name, .. } if name == symbol);
    let mut users = function.instructions().filter(|it| it.position.line != 0);
    let user =
        users.find(|it| it.location == Some(symbol) || function.operands(it).iter().any(names_it));
    let position = user.map_or(function.position, |user| {
        let offset = memchr::memmem::find(&function.text[user.text.range()], function.text(symbol));
        Position {
            column: user.position.column + offset.unwrap_or(0) as u32,
            ..user.position
        }
    });
    ReadError::new(
        position,
        format!("{}: {reason}", quoted(function.text(symbol))),
    )
}
