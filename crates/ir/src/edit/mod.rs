//! The editor, through which passes change a function.
