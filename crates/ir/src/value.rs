//! What an instruction's or a record's operand can be.

use crate::{ArgId, BlockId, ConstId, InstId, MdId};

/// An operand of an instruction or a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Value {
    Inst(InstId),
    Argument(ArgId),
    Block(BlockId),
    /// Addresses of globals are constants too.
    Constant(ConstId),
    /// An argument of type `metadata`, or the `!{}` of a record that has no location.
    Metadata(MdId),
}

const _: () = assert!(size_of::<Value>() == 8);

macro_rules! conversions {
    ($($variant:ident($id:ty) $accessor:ident,)*) => {$(
        impl From<$id> for Value {
            #[inline]
            fn from(id: $id) -> Self {
                Value::$variant(id)
            }
        }

        impl Value {
            /// `None` for any other kind of value.
            #[inline]
            pub fn $accessor(self) -> Option<$id> {
                match self {
                    Value::$variant(id) => Some(id),
                    _ => None,
                }
            }
        }
    )*};
}

conversions! {
    Inst(InstId) as_inst,
    Argument(ArgId) as_argument,
    Block(BlockId) as_block,
    Constant(ConstId) as_constant,
    Metadata(MdId) as_metadata,
}
