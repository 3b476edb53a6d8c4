//! The mechanisms that keep debug info true while code changes.

pub mod expression;
pub mod vocabulary;
