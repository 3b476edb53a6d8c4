//! The user's own compile command: what it means, and running variants of it.
