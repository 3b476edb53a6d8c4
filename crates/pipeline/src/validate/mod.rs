//! Compares what a debugger shows in two builds of one program.
