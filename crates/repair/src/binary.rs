//! An object or a linked file, with the units that may be repaired.

use dbgkeep_dwarf::Error;
use dbgkeep_dwarf::edit::{Address, File, Function, Unit};

use crate::machine::{Image, Witness};

pub struct Binary<'a> {
    pub file: &'a File,
    pub units: &'a [Unit],
    pub(crate) image: Image<'a>,
    /// Sorted by the start of their code.
    functions: Vec<(&'a Unit, &'a Function)>,
}

impl<'a> Binary<'a> {
    pub fn new(file: &'a File, units: &'a [Unit]) -> Result<Self, Error> {
        let functions =
            (units.iter()).flat_map(|unit| unit.functions.iter().map(move |it| (unit, it)));
        let mut functions = Vec::from_iter(functions);
        functions.sort_by_key(|it| it.1.code.start);
        Ok(Self {
            file,
            units,
            image: Image::new(&file.elf)?,
            functions,
        })
    }

    /// The first of a unit's functions for which a product of the build has other code.
    pub fn first_difference<'u>(&self, unit: &'u Unit, witness: &Witness) -> Option<&'u Function> {
        // The copy of an inline function that was kept may be another unit's.
        let mut own =
            (unit.functions.iter()).filter(|it| self.functions_at(it.code.start).len() == 1);
        own.find(|it| witness.has(&self.image, &it.code) == Some(false))
    }

    /// The function whose code holds an address.
    pub fn function_at(&self, address: Address) -> Option<(&'a Unit, &'a Function)> {
        let earlier = &self.functions[..self
            .functions
            .partition_point(|it| it.1.code.start <= address)];
        earlier
            .last()
            .copied()
            .filter(|it| it.1.code.contains(&address))
    }

    /// GNU ld points every unit's entry for an inline function at the one copy that it keeps.
    pub fn functions_at(&self, start: Address) -> &[(&'a Unit, &'a Function)] {
        let all = &self.functions;
        let rest = &all[all.partition_point(|it| it.1.code.start < start)..];
        &rest[..rest.partition_point(|it| it.1.code.start == start)]
    }
}
