//! How much the optimiser may do to a coroutine at the cost of its variables.

/// How one coroutine is treated.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Policy {
    /// It is `optnone`: memory is always up to date, and every variable gets a field of its own.
    Unoptimised,
    /// Fields are kept up to date, and found through a stack slot that holds the frame's address.
    Visible,
    /// The optimiser has a free hand, so a debugger must not trust a field that is written.
    Fast,
}
