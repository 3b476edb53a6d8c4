//! Finds a copy of a line, and a variable there, in DWARF, in IR and in machine code.

mod ir;
mod line_copy;
mod machine;

mod stops;

pub(crate) use self::ir::{FunctionView, IrStop, ModuleView, inlined_at};
pub(crate) use self::line_copy::{Extent, LineCopy, VariableBit};
pub(crate) use self::machine::{MachineView, last_before};

pub(crate) use self::stops::{
    Stop, breakpoints_in, code_of_line, one_for_each_copy, statements_at, stops_in,
};
