//! The 32-bit handles by which everything in a module refers to everything else.

use std::marker::PhantomData;
use std::num::NonZeroU32;
use std::ops::{Index, IndexMut};

/// A handle into one of a module's or a body's flat tables.
pub trait Id: Copy + Eq {
    #[doc(hidden)]
    fn from_index(index: usize) -> Self;
    /// The handle's place in its table, for side tables.
    fn index(self) -> usize;
}

/// For a graph whose nodes are the places in a plain vector.
impl Id for usize {
    fn from_index(index: usize) -> Self {
        index
    }

    fn index(self) -> usize {
        self
    }
}

/// Declares types that implement [`Id`]. An `Option` of one also takes 32 bits.
#[macro_export]
macro_rules! ids {
    ($($(#[$doc:meta])* $visibility:vis $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        $visibility struct $name(std::num::NonZeroU32);

        impl $crate::Id for $name {
            #[inline]
            fn from_index(index: usize) -> Self {
                $name::at(index)
            }

            #[inline]
            fn index(self) -> usize {
                self.0.get() as usize - 1
            }
        }

        impl $name {
            #[inline]
            pub(crate) const fn at(index: usize) -> Self {
                assert!(index < u32::MAX as usize, "the size limit keeps ids within 32 bits");
                Self(std::num::NonZeroU32::MIN.saturating_add(index as u32))
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{}({})", stringify!($name), $crate::Id::index(*self))
            }
        }
    )*};
}

ids! {
    /// An interned string of bytes.
    pub Symbol,
    /// An interned type.
    pub TypeId,
    /// An interned constant.
    pub ConstId,
    /// The interned attributes of one function, parameter or result.
    pub AttrSetId,
    /// An interned [`CallSite`](crate::CallSite).
    pub CallSiteId,
    /// A function, global variable, alias or ifunc.
    pub GlobalId,
    /// A metadata node.
    pub MdId,
    /// An argument of a function. Its index is the argument's position.
    pub ArgId,
    /// A basic block of one body.
    pub BlockId,
    /// An instruction of one body.
    pub InstId,
    /// A debug record of one body.
    pub RecordId,
}

/// A side table with one entry for each id below a count.
#[derive(Clone, Debug)]
pub struct IdMap<I, T>(Vec<T>, PhantomData<fn(I)>);

impl<I: Id, T> IdMap<I, T> {
    pub fn filled(count: usize, value: T) -> Self
    where
        T: Clone,
    {
        Self(vec![value; count], PhantomData)
    }

    pub fn push(&mut self, value: T) -> I {
        self.0.push(value);
        I::from_index(self.0.len() - 1)
    }

    pub fn get(&self, id: I) -> Option<&T> {
        self.0.get(id.index())
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn ids(&self) -> impl DoubleEndedIterator<Item = I> + ExactSizeIterator + use<I, T> {
        (0..self.0.len()).map(I::from_index)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (I, &T)> {
        self.ids().zip(&self.0)
    }

    pub fn values(&self) -> &[T] {
        &self.0
    }

    pub fn values_mut(&mut self) -> &mut [T] {
        &mut self.0
    }

    /// The entries, for growing or shrinking the table.
    pub fn as_vec_mut(&mut self) -> &mut Vec<T> {
        &mut self.0
    }
}

impl<I, T> Default for IdMap<I, T> {
    fn default() -> Self {
        Self(Vec::new(), PhantomData)
    }
}

impl<I, T> FromIterator<T> for IdMap<I, T> {
    fn from_iter<V: IntoIterator<Item = T>>(values: V) -> Self {
        Self(values.into_iter().collect(), PhantomData)
    }
}

impl<I: Id, T> Index<I> for IdMap<I, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: I) -> &T {
        &self.0[id.index()]
    }
}

impl<I: Id, T> IndexMut<I> for IdMap<I, T> {
    #[inline]
    fn index_mut(&mut self, id: I) -> &mut T {
        &mut self.0[id.index()]
    }
}

/// Where something began in the text that it was read from. Things made later have none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Origin(Option<NonZeroU32>);

impl Origin {
    #[inline]
    pub(crate) fn at(offset_bytes: usize) -> Self {
        Self(NonZeroU32::new((offset_bytes as u32).wrapping_add(1)))
    }

    /// Bytes from the start of the input.
    pub fn offset_bytes(self) -> Option<usize> {
        self.0.map(|offset| offset.get() as usize - 1)
    }
}
