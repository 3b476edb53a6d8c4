//! A fact about a module that is worked out when it is first needed.

use std::ops::Deref;
use std::sync::OnceLock;

use dbgkeep_ir::Module;

pub(crate) struct Lazy<'m, T> {
    module: &'m Module,
    work_out: fn(&Module) -> T,
    known: OnceLock<T>,
}

impl<'m, T> Lazy<'m, T> {
    /// Other threads wait for `work_out`, so it must not hand work to them.
    pub fn new(module: &'m Module, work_out: fn(&Module) -> T) -> Self {
        Self {
            module,
            work_out,
            known: OnceLock::new(),
        }
    }

    #[inline]
    pub fn force(&self) -> &T {
        self.known.get_or_init(|| (self.work_out)(self.module))
    }
}

impl<T> Deref for Lazy<'_, T> {
    type Target = T;

    #[inline]
    fn deref(&self) -> &T {
        self.force()
    }
}
