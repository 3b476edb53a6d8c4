//! How much may run at once. In a build, that is for make's or cargo's job server to say.

use std::env;
use std::num::NonZeroUsize;

use jobserver::{Acquired, Client};

/// The slot that every job of a build has, and those that it takes besides. They go back when this is dropped.
pub struct Slots {
    server: Option<Client>,
    tokens: Vec<Acquired>,
    limit: usize,
}

impl Slots {
    /// Call this before any file is opened: make names the server's descriptors also where it has closed them.
    #[expect(
        unsafe_code,
        reason = "the job server is a pair of inherited descriptors"
    )]
    pub fn from_environment(threads: Option<NonZeroUsize>) -> Self {
        // SAFETY: the process owns no descriptor yet that the numbers could name by accident, and the
        // crate checks that they are open pipes before it copies them.
        let server = unsafe { Client::from_env_ext(true) }.client.ok();
        // `make -j1` has no server, and make keeps it from a rule that is not marked with `+`.
        let is_serial = server.is_none() && env::var_os("MAKELEVEL").is_some();
        let limit = threads
            .or(std::thread::available_parallelism().ok())
            .filter(|_| !is_serial);
        Self {
            server,
            tokens: Vec::new(),
            limit: limit.map_or(1, NonZeroUsize::get),
        }
    }

    /// Takes what is free now, up to `wanted` in all, and returns how many slots there are.
    pub fn take(&mut self, wanted: usize) -> usize {
        let wanted = wanted.min(self.limit);
        let Some(server) = &self.server else {
            return wanted;
        };
        while self.tokens.len() + 1 < wanted
            && let Ok(Some(token)) = server.try_acquire()
        {
            self.tokens.push(token);
        }
        self.tokens.len() + 1
    }

    /// How many tokens are owed to the server.
    pub fn borrowed(&self) -> usize {
        self.tokens.len()
    }

    /// Gives back the tokens of a process that died.
    pub fn repay(&self, count: usize) {
        for server in self.server.iter().cycle().take(count) {
            // If the server is gone, so is the build.
            server.release_raw().ok();
        }
    }
}
