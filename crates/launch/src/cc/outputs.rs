//! Repairs what a command has just linked, or a crate's objects, with the IR of the commands that went into it.

use std::fs;
use std::path::Path;

use dbgkeep_driver::cache::Cache;
use dbgkeep_driver::compile::Compile;
use dbgkeep_driver::scratch;
use dbgkeep_dwarf::Error;
use dbgkeep_dwarf::edit::{File, Form};
use dbgkeep_repair::Options;

use crate::archive;
use crate::library::{Absence, Library, Trust};
use crate::object::ensure_same_code;
use crate::outcome::{Refusal, Repaired};
use crate::units::Units;

pub fn library(compiles: Vec<Compile>) -> Result<Library, Refusal> {
    let trust = Trust {
        has_just_run: true,
        ..Trust::default()
    };
    Ok(Library::new(compiles, &Cache::of_user(), trust)?)
}

/// `path` is a linked file, an object or an archive of objects.
pub fn repair(path: &Path, library: &Library, options: &Options) -> Result<Repaired, Refusal> {
    let mut contents = fs::read(path)?;
    let (mut total, mut has_changed) = (Repaired::default(), false);
    let mut repair = |stock: &[u8], file| {
        let file = match file {
            // A crate of macros and generic functions has no debug info, nor has an archive's metadata.
            Err(Error::NoDebugInfo | Error::Stripped | Error::NotElf | Error::Bitcode) => {
                return Ok(None);
            }
            other => other?,
        };
        let (better, repaired) =
            Units::new(&file, None, library).repair(None, options, Form::Whole, &|_| ())?;
        total += repaired;
        ensure_same_code(stock, &better)?;
        has_changed |= better != stock;
        Ok::<_, Refusal>(Some(better))
    };
    match archive::members(&contents).map(|it| it.len()) {
        None => contents = repair(&contents, File::open(path))?.unwrap_or(contents),
        Some(count) => {
            for index in 0..count {
                let members = archive::members(&contents).ok_or(Refusal::Bug)?;
                let stock = &contents[members[index].data.clone()];
                // An archive also holds the objects of other crates and of C libraries.
                if members[index].name.ends_with(b".rcgu.o")
                    && let Some(better) =
                        repair(stock, File::parse(stock))?.filter(|it| it != stock)
                {
                    let replaced = archive::replace(&contents, &members, &members[index], &better);
                    contents = replaced.ok_or(Refusal::ArchiveTooLarge)?;
                }
            }
        }
    }
    if total.units == 0
        && total
            .left
            .iter()
            .any(|it| it.absence == Absence::NotRepeatable)
    {
        return Err(Refusal::SecondRunDiffers);
    }
    if has_changed {
        scratch::replace_file(path, &contents)?;
    }
    Ok(total)
}
