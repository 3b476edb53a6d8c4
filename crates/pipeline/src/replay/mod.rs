//! Replays a compile and follows a function through the passes.
