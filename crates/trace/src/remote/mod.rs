//! Runs a program for gdb or lldb, as their remote target, and keeps the values that its code loses.
//!
//! The debugger is given a copy of the debug info in which each variable's location first asks a
//! mailbox for its frame (`mailbox`). No program has memory at those addresses, so the question comes
//! here, and is answered from the function's shadow (`keeper`). If there is no answer, the compiler's own
//! location counts. The hidden breakpoints of the shadows never reach the debugger.

mod connection;
mod keeper;
mod launching;
mod mailbox;
mod registers;
mod server;

pub use self::connection::{Connection, Endpoint};
pub use self::keeper::{Note, Voice};
pub use self::mailbox::with_mailboxes;
pub use self::server::serve;
