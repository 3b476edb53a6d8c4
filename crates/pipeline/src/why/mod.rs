//! Finds the pass that lost or broke a variable or a line.
