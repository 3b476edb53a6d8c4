//! Read, check, edit and write LLVM IR and its debug info, without libLLVM.
