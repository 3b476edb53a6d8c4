//! The proposer: guesses how the code lines up with the source, from the line table and from the
//! compiler's own locations. It may guess boldly, since `check` proves or rejects all that it says.

mod claims;
mod guesses;

pub use guesses::Guesses;
