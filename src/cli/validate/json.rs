//! The validation report as JSON.

use dbgkeep_trace::validate::{Validation, Warning};
use serde::Serialize;

use super::warnings;

#[derive(Serialize)]
pub struct Json<'a> {
    #[serde(flatten)]
    validation: &'a Validation,
    warnings: Vec<String>,
    not_followed: Vec<NotFollowed>,
}

#[derive(Serialize)]
struct NotFollowed {
    code: String,
    reason: String,
}

impl<'a> Json<'a> {
    pub fn new(validation: &'a Validation) -> Self {
        let not_followed = |warning: &Warning| {
            let Warning::NotFollowed(code) = warning else {
                return None;
            };
            let (code, reason) = warnings::unfollowed(code);
            Some(NotFollowed { code, reason })
        };
        Self {
            validation,
            warnings: validation.warnings.iter().map(warnings::sentence).collect(),
            not_followed: (validation.warnings.iter().filter_map(not_followed)).collect(),
        }
    }
}
