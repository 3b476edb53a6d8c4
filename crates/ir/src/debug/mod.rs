//! The mechanisms that keep debug info true while code changes.

pub mod availability;
pub mod expression;
pub mod slot_tags;
pub mod source;
pub mod vocabulary;

mod merge_location;
mod tag_slot;

pub use merge_location::{LocationMerger, MergeMode};
pub use tag_slot::tag_slots;
