//! The types of IR values.

use smallvec::SmallVec;

use crate::keywords::keywords;
use crate::{Module, Name, Symbol, TypeId};

/// The type of an IR value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Type {
    Void,
    Label,
    Metadata,
    Token,
    X86Mmx,
    X86Amx,
    Integer {
        bits: u32,
    },
    Float(FloatKind),
    /// `ptr`, or with a `pointee` the `T*` of LLVM 14 and older.
    Pointer {
        address_space: u32,
        pointee: Option<TypeId>,
    },
    Array {
        length: u64,
        element: TypeId,
    },
    Vector {
        length: u32,
        element: TypeId,
        scalable: bool,
    },
    Struct(StructBody),
    /// `%name`: a struct whose fields [`Module::struct_body`] gives.
    Named(Name),
    Function(FunctionType),
    Target {
        name: Symbol,
        types: Box<[TypeId]>,
        integers: Box<[u32]>,
    },
}

keywords! {
    /// A floating-point type.
    pub enum FloatKind {
        Half = b"half",
        BFloat = b"bfloat",
        Float = b"float",
        Double = b"double",
        X86Fp80 = b"x86_fp80",
        Fp128 = b"fp128",
        PpcFp128 = b"ppc_fp128",
    }
}

impl FloatKind {
    /// The size of a value, without padding.
    pub fn bits(self) -> u32 {
        match self {
            Self::Half | Self::BFloat => 16,
            Self::Float => 32,
            Self::Double => 64,
            Self::X86Fp80 => 80,
            Self::Fp128 | Self::PpcFp128 => 128,
        }
    }
}

/// The fields of a struct type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructBody {
    pub fields: Box<[TypeId]>,
    pub packed: bool,
}

/// A function's result and parameter types.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct FunctionType {
    pub result: TypeId,
    pub(crate) parameters: SmallVec<[TypeId; 6]>,
    pub variadic: bool,
}

impl FunctionType {
    /// A type that is not variadic.
    pub fn new(result: TypeId, parameters: &[TypeId]) -> Self {
        Self {
            result,
            parameters: parameters.into(),
            variadic: false,
        }
    }

    /// The types of the fixed parameters.
    pub fn parameters(&self) -> &[TypeId] {
        &self.parameters
    }
}

/// Gives the types that every module has their fixed ids.
macro_rules! common_types {
    ($($index:literal $name:ident = $ty:expr,)*) => {
        impl TypeId {
            $(
                /// This type has the same id in every module.
                pub const $name: TypeId = TypeId::at($index);
            )*
        }
        pub(crate) const COMMON_TYPES: &[Type] = &[$($ty,)*];
    };
}

common_types! {
    0 VOID = Type::Void,
    1 LABEL = Type::Label,
    2 METADATA = Type::Metadata,
    3 TOKEN = Type::Token,
    4 PTR = Type::Pointer { address_space: 0, pointee: None },
    5 I1 = Type::Integer { bits: 1 },
    6 I8 = Type::Integer { bits: 8 },
    7 I16 = Type::Integer { bits: 16 },
    8 I32 = Type::Integer { bits: 32 },
    9 I64 = Type::Integer { bits: 64 },
    10 FLOAT = Type::Float(FloatKind::Float),
    11 DOUBLE = Type::Float(FloatKind::Double),
}

impl Type {
    /// The width, if this is an integer.
    pub fn integer_bits(&self) -> Option<u32> {
        match *self {
            Type::Integer { bits } => Some(bits),
            _ => None,
        }
    }

    /// The address space, if this is a pointer.
    pub fn address_space(&self) -> Option<u32> {
        match *self {
            Type::Pointer { address_space, .. } => Some(address_space),
            _ => None,
        }
    }

    /// `None` unless this is a function type.
    pub fn as_function(&self) -> Option<&FunctionType> {
        match self {
            Type::Function(function) => Some(function),
            _ => None,
        }
    }
}

impl Module {
    /// Interns a type; equal ones get one id.
    pub fn add_type(&mut self, ty: Type) -> TypeId {
        self.types.intern(ty)
    }

    /// What a type is made of.
    #[inline]
    pub fn ty(&self, id: TypeId) -> &Type {
        &self.types.values()[id]
    }

    /// The integer type of this width.
    pub fn integer_type(&mut self, bits: u32) -> TypeId {
        self.add_type(Type::Integer { bits })
    }

    /// The type of a pointer to `pointee`, typed or opaque as this module's dialect has it.
    pub fn pointer_to(&mut self, pointee: TypeId, address_space: u32) -> TypeId {
        let pointee = self.dialect.typed_pointers.then_some(pointee);
        self.add_type(Type::Pointer {
            address_space,
            pointee,
        })
    }

    /// Defines `%name`, with a suffix if the name is taken. Without a body it is opaque.
    pub fn add_named_struct(&mut self, name: &[u8], body: Option<StructBody>) -> TypeId {
        let name = self.unused_name(name, |module, name| {
            let id = module.add_type(Type::Named(name));
            module.struct_bodies.contains_key(&id)
        });
        let id = self.add_type(Type::Named(name));
        self.struct_bodies.insert(id, body);
        self.named_structs.push(id);
        id
    }

    /// The fields of a literal or named struct. An opaque struct has none.
    pub fn struct_body(&self, id: TypeId) -> Option<&StructBody> {
        match self.ty(id) {
            Type::Struct(body) => Some(body),
            Type::Named(_) => self.struct_bodies.get(&id)?.as_ref(),
            _ => None,
        }
    }

    /// The type of a struct's field, or of an array's or a vector's elements.
    pub fn element_type(&self, aggregate: TypeId, index: u64) -> Option<TypeId> {
        match *self.ty(aggregate) {
            Type::Array { element, .. } | Type::Vector { element, .. } => Some(element),
            _ => self
                .struct_body(aggregate)?
                .fields
                .get(usize::try_from(index).ok()?)
                .copied(),
        }
    }

    /// A vector's element type, and any other type itself.
    pub fn scalar_type(&self, id: TypeId) -> TypeId {
        match *self.ty(id) {
            Type::Vector { element, .. } => element,
            _ => id,
        }
    }
}
