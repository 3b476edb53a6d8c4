//! One file with its findings.

use super::excerpt::Located;

/// The findings of one input.
pub(super) struct Checked {
    pub file: String,
    pub findings: Vec<Located>,
}
