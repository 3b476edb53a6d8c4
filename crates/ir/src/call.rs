//! Calls: what `call`, `invoke` and `callbr` have in common.

use crate::{Attributes, Body, CallSiteId, GlobalId, InstId, Module, Symbol, TypeId, Value};

/// Everything about a call but its operands. Most calls share one with many others.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct CallSite {
    pub function_type: TypeId,
    pub convention: CallingConvention,
    pub attributes: Attributes,
    pub address_space: Option<u32>,
    pub bundles: Vec<Bundle>,
}

impl CallSite {
    /// A call with the C convention, no attributes and no bundles.
    pub fn new(function_type: TypeId) -> Self {
        Self {
            function_type,
            convention: CallingConvention::default(),
            attributes: Attributes::default(),
            address_space: None,
            bundles: Vec::new(),
        }
    }
}

/// An operand bundle: its tag, and how many of the call's operands are its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Bundle {
    pub tag: Symbol,
    pub operand_count: u32,
}

impl Bundle {
    /// A bundle that takes the next `operand_count` of the call's bundle operands.
    pub fn new(tag: Symbol, operand_count: u32) -> Self {
        Self { tag, operand_count }
    }
}

/// How arguments and results are passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum CallingConvention {
    #[default]
    C,
    /// `fastcc`, or with an argument `riscv_vls_cc(128)`.
    Named(Symbol, Option<u32>),
    /// `cc 37`.
    Numbered(u32),
}

/// A call's operands, sorted out.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Call<'a> {
    pub site: &'a CallSite,
    pub callee: Value,
    /// The callee, if the call is direct.
    pub function: Option<GlobalId>,
    /// The direct callee's name; otherwise empty.
    pub name: &'a [u8],
    /// Argument `n` is operand `n + 1`.
    pub arguments: &'a [Value],
    pub bundle_operands: &'a [Value],
    /// The successors of an `invoke` or a `callbr`.
    pub targets: &'a [Value],
}

impl<'a> Call<'a> {
    /// Each bundle's tag and operands.
    pub fn bundles(&self) -> impl Iterator<Item = (Symbol, &'a [Value])> + use<'a> {
        self.site
            .bundles
            .iter()
            .scan(self.bundle_operands, |rest, bundle| {
                Some((bundle.tag, rest.split_off(..bundle.operand_count as usize)?))
            })
    }

    /// Whether this calls the intrinsic `name`, with or without a suffix of types.
    pub fn is_intrinsic(&self, name: &str) -> bool {
        let suffix = self.name.strip_prefix(name.as_bytes());
        suffix.is_some_and(|suffix| suffix.first().is_none_or(|&next| next == b'.'))
    }
}

impl Module {
    /// Interns a call site; equal ones get one id.
    pub fn add_call_site(&mut self, site: CallSite) -> CallSiteId {
        self.call_sites.intern(site)
    }

    /// What a call says besides its operands.
    #[inline]
    pub fn call_site(&self, id: CallSiteId) -> &CallSite {
        &self.call_sites.values()[id]
    }
}

impl Body {
    /// The parts of a `call`, an `invoke` or a `callbr`.
    #[inline]
    pub fn call<'a>(&'a self, module: &'a Module, inst: InstId) -> Option<Call<'a>> {
        let op = self[inst].op;
        let site = module.call_site(op.call_site()?);
        let (&callee, rest) = self.operands(inst).split_first()?;
        let is_target = |value: &&Value| op.is_terminator() && value.as_block().is_some();
        let (rest, targets) =
            rest.split_at(rest.len() - rest.iter().rev().take_while(is_target).count());
        let bundled: usize = site
            .bundles
            .iter()
            .map(|bundle| bundle.operand_count as usize)
            .sum();
        let (arguments, bundle_operands) = rest.split_at(rest.len().checked_sub(bundled)?);
        let function = module.as_global(callee);
        let name = function.map_or(&b""[..], |function| module.global_name(function));
        Some(Call {
            site,
            callee,
            function,
            name,
            arguments,
            bundle_operands,
            targets,
        })
    }
}
