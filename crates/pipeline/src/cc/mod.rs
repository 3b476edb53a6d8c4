//! Compiles with the user's compiler and delivers the same code with better debug info.
