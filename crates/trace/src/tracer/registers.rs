//! The registers of x86-64, as the kernel hands them to a tracer and writes them to a core file.

/// The kernel's `user_regs_struct`.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
#[repr(transparent)]
pub struct Registers([u64; 27]);

/// A place in [`Registers`].
#[derive(Clone, Copy)]
pub enum Register {
    R10 = 7,
    R9 = 8,
    R8 = 9,
    Rax = 10,
    Rdx = 12,
    Rsi = 13,
    Rdi = 14,
    /// The number of the system call that the thread is in, or -1.
    SystemCall = 15,
    Rip = 16,
    Flags = 18,
    Rsp = 19,
    /// The thread pointer.
    FsBase = 21,
}

/// The area that `fxsave` writes.
pub type VectorArea = [u8; 512];

impl Registers {
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let words = bytes.as_chunks::<8>().0.first_chunk::<27>()?;
        Some(Self(words.map(u64::from_le_bytes)))
    }

    pub fn by_dwarf_number(&self, number: u16) -> Option<u64> {
        const PLACES: [usize; 17] = [10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16];
        match number {
            49 => Some(self[Register::Flags]),
            _ => Some(self.0[*PLACES.get(usize::from(number))?]),
        }
    }

    /// In the kernel's order.
    pub fn words(&mut self) -> &mut [u64; 27] {
        &mut self.0
    }
}

/// `xmm0` to `xmm15`.
pub fn vector_by_dwarf_number(area: &VectorArea, number: u16) -> Option<u128> {
    const FIRST_NUMBER: u16 = 17;
    const FIRST_BYTE: usize = 160;
    let vectors = &area[FIRST_BYTE..].as_chunks::<16>().0[..16];
    let vector = vectors.get(usize::from(number.checked_sub(FIRST_NUMBER)?))?;
    Some(u128::from_le_bytes(*vector))
}

impl std::ops::Index<Register> for Registers {
    type Output = u64;

    fn index(&self, register: Register) -> &u64 {
        &self.0[register as usize]
    }
}

impl std::ops::IndexMut<Register> for Registers {
    fn index_mut(&mut self, register: Register) -> &mut u64 {
        &mut self.0[register as usize]
    }
}
