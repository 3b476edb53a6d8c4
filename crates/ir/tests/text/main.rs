//! The reader and the writer.

mod bad_input;
mod corpus;
mod model;
mod reference;
mod round_trip;
