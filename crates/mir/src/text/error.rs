//! Why a file is not MIR.

use crate::model::Position;

/// Why a file is not MIR, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{}: {message}", position.line, position.column)]
#[non_exhaustive]
pub struct ReadError {
    pub position: Position,
    pub message: String,
}

impl ReadError {
    pub(super) fn new(position: Position, message: impl Into<String>) -> Self {
        Self {
            position,
            message: message.into(),
        }
    }
}

pub(super) type Parsed<T> = Result<T, ReadError>;
