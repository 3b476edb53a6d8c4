//! Functions, global variables, aliases and ifuncs.

use crate::keywords::keywords;
use crate::{
    Align, Attachment, AttrSetId, Attributes, Body, CallingConvention, ConstId, Name, Origin,
    Symbol, TypeId,
};

/// What all globals have in common. A field that is `None` was left to LLVM's default.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Global {
    pub(crate) name: Name,
    pub kind: GlobalKind,
    /// The type of the function, or of what the global's address points to.
    pub value_type: TypeId,
    pub linkage: Option<Linkage>,
    pub preemption: Option<Preemption>,
    pub visibility: Option<Visibility>,
    pub dll_storage: Option<DllStorage>,
    pub thread_local: Option<ThreadLocalMode>,
    pub unnamed_address: Option<UnnamedAddress>,
    pub address_space: Option<u32>,
    pub section: Option<Symbol>,
    pub partition: Option<Symbol>,
    pub comdat: Option<Symbol>,
    pub align: Option<Align>,
    /// `!dbg` is among them: a function's subprogram, or a variable's expressions.
    pub attachments: Vec<Attachment>,
    pub origin: Origin,
    /// The comment lines in front of it, where rustc puts a demangled name.
    pub(crate) comment: Option<Box<[u8]>>,
    pub(crate) presence: Presence,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Presence {
    Written,
    /// An intrinsic that is called without a declaration, which LLVM then supplies.
    Implied,
    Removed,
}

/// Which kind of global it is, with what only that kind has.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum GlobalKind {
    Function(Function),
    Variable(Variable),
    Alias { aliasee: ConstId },
    IFunc { resolver: ConstId },
}

/// What only a function has. The rest is in its [`Global`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Function {
    pub convention: CallingConvention,
    pub attributes: Attributes,
    pub garbage_collector: Option<Symbol>,
    pub prefix: Option<ConstId>,
    pub prologue: Option<ConstId>,
    pub personality: Option<ConstId>,
    /// LLVM 22 says so in a comment, and only it knows its intrinsics.
    pub(crate) is_unknown_intrinsic: bool,
    /// A declaration has none.
    pub body: Option<Box<Body>>,
}

/// What a global variable has beyond any [`Global`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Variable {
    pub is_constant: bool,
    pub externally_initialized: bool,
    pub initializer: Option<ConstId>,
    pub code_model: Option<Symbol>,
    pub sanitizers: Vec<SanitizerMark>,
    pub attributes: AttrSetId,
}

impl Global {
    /// A global with every property at its default, for [`Module::add_global`](crate::Module::add_global).
    pub fn new(name: Symbol, value_type: TypeId, kind: GlobalKind) -> Self {
        Self {
            name: Name::Text(name),
            kind,
            value_type,
            linkage: None,
            preemption: None,
            visibility: None,
            dll_storage: None,
            thread_local: None,
            unnamed_address: None,
            address_space: None,
            section: None,
            partition: None,
            comdat: None,
            align: None,
            attachments: Vec::new(),
            origin: Origin::default(),
            comment: None,
            presence: Presence::Written,
        }
    }

    /// What follows the `@`.
    pub fn name(&self) -> Name {
        self.name
    }

    /// Whether only its own module can name it.
    pub fn has_local_linkage(&self) -> bool {
        matches!(self.linkage, Some(Linkage::Private | Linkage::Internal))
    }

    /// A copy that, if it is a function, has neither a body nor attachments.
    pub(crate) fn declaration(&self) -> Self {
        let Some(function) = self.as_function() else {
            return self.clone();
        };
        Self {
            kind: GlobalKind::Function(Function {
                attributes: function.attributes.clone(),
                body: None,
                ..*function
            }),
            attachments: Vec::new(),
            comment: None,
            ..*self
        }
    }

    /// `None` unless it is a function, declared or defined.
    pub fn as_function(&self) -> Option<&Function> {
        match &self.kind {
            GlobalKind::Function(function) => Some(function),
            _ => None,
        }
    }

    /// As [`Self::as_function`], to change it.
    pub fn as_function_mut(&mut self) -> Option<&mut Function> {
        match &mut self.kind {
            GlobalKind::Function(function) => Some(function),
            _ => None,
        }
    }

    /// `None` unless it is a global variable.
    pub fn as_variable(&self) -> Option<&Variable> {
        match &self.kind {
            GlobalKind::Variable(variable) => Some(variable),
            _ => None,
        }
    }
}

/// `$name = comdat any`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Comdat {
    pub name: Symbol,
    pub selection: ComdatSelection,
}

impl Comdat {
    /// A group, which a global joins by naming it in [`Global::comdat`].
    pub fn new(name: Symbol, selection: ComdatSelection) -> Self {
        Self { name, selection }
    }
}

/// How a thread-local variable is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ThreadLocalMode {
    General,
    Restricted(ThreadLocalModel),
}

keywords! {
    /// How the linker treats a global.
    pub enum Linkage {
        External = b"external",
        Private = b"private",
        Internal = b"internal",
        AvailableExternally = b"available_externally",
        LinkOnce = b"linkonce",
        LinkOnceOdr = b"linkonce_odr",
        Weak = b"weak",
        WeakOdr = b"weak_odr",
        Common = b"common",
        Appending = b"appending",
        ExternWeak = b"extern_weak",
    }

    /// Whether another library may replace a global at run time.
    pub enum Preemption {
        DsoLocal = b"dso_local",
        DsoPreemptable = b"dso_preemptable",
    }

    /// Who outside the library sees a global.
    pub enum Visibility {
        Default = b"default",
        Hidden = b"hidden",
        Protected = b"protected",
    }

    /// Whether a global comes from a DLL or is offered by one.
    pub enum DllStorage {
        Import = b"dllimport",
        Export = b"dllexport",
    }

    /// A cheaper way to reach a thread-local variable.
    pub enum ThreadLocalModel {
        LocalDynamic = b"localdynamic",
        InitialExec = b"initialexec",
        LocalExec = b"localexec",
    }

    /// Where a global's address does not matter.
    pub enum UnnamedAddress {
        Global = b"unnamed_addr",
        Local = b"local_unnamed_addr",
    }

    /// Which of several comdats of one name the linker keeps.
    pub enum ComdatSelection {
        Any = b"any",
        ExactMatch = b"exactmatch",
        Largest = b"largest",
        NoDeduplicate = b"nodeduplicate",
        SameSize = b"samesize",
    }

    /// What a sanitizer does with a global variable.
    pub enum SanitizerMark {
        NoAddress = b"no_sanitize_address",
        NoHwAddress = b"no_sanitize_hwaddress",
        Memtag = b"sanitize_memtag",
        AddressDynamicInit = b"sanitize_address_dyninit",
    }
}
