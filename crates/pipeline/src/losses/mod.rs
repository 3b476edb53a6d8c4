//! Ranks the passes of a compile by the debug info that they cost.
