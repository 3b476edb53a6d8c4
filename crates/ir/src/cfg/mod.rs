//! Analyses of control flow.
