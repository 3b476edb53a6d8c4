//! Takes the place of `process.rs` on hosts where we cannot trace. No `Process` ever exists.

use std::io;
use std::path::Path;

use super::{Event, Launch};

pub const IS_SUPPORTED: bool = false;

pub enum Process {}

impl Process {
    pub fn start(_: &Path, _: &Launch) -> io::Result<Self> {
        Err(io::ErrorKind::Unsupported.into())
    }

    pub fn entry_point(&self) -> io::Result<u64> {
        match *self {}
    }

    pub fn killer(&self) -> fn() {
        match *self {}
    }

    pub fn read(&self, _: u64, _: &mut [u8]) -> io::Result<()> {
        match *self {}
    }

    pub fn write(&self, _: u64, _: &[u8]) -> io::Result<()> {
        match *self {}
    }

    pub fn registers(&self) -> io::Result<[u64; 17]> {
        match *self {}
    }

    pub fn vector_registers(&self) -> io::Result<[u128; 16]> {
        match *self {}
    }

    pub fn jump_to(&self, _: u64) -> io::Result<()> {
        match *self {}
    }

    pub fn resume(&self, _: i32) -> io::Result<Event> {
        match *self {}
    }

    pub fn step(&self) -> io::Result<Event> {
        match *self {}
    }
}
