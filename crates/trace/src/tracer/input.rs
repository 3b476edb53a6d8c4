//! Gives several runs the same standard input.
//!
//! The source is read only as fast as a program takes it, so one that never ends, or that nobody
//! closes, holds up no program that does not wait for it.

use std::io::{self, Read, Write};
use std::process::Stdio;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;

const CHUNK_BYTES: usize = 1 << 16;

/// Empty by default.
#[derive(Clone, Default)]
pub struct Input(Option<Arc<Recorder>>);

struct Recorder {
    source: Mutex<Box<dyn Read + Send>>,
    /// What has been read so far. An empty chunk marks the end.
    chunks: Mutex<Vec<Arc<[u8]>>>,
}

impl Input {
    pub fn new(source: impl Read + Send + 'static) -> Self {
        Self(Some(Arc::new(Recorder {
            source: Mutex::new(Box::new(source)),
            chunks: Mutex::default(),
        })))
    }

    /// Whether the source has yielded anything.
    pub fn has_data(&self) -> bool {
        let first = self.0.as_ref().and_then(|recorder| recorder.recorded(0));
        first.is_some_and(|chunk| !chunk.is_empty())
    }

    pub(super) fn replay(&self) -> io::Result<Stdio> {
        let Some(recorder) = self.0.clone() else {
            return Ok(Stdio::null());
        };
        let (reader, mut writer) = io::pipe()?;
        // The thread ends with the source, or at its next write after the program has gone.
        thread::spawn(move || {
            (0..)
                .map(|index| recorder.chunk(index))
                .take_while(|chunk| !chunk.is_empty())
                .try_for_each(|chunk| writer.write_all(&chunk))
        });
        Ok(reader.into())
    }
}

impl Recorder {
    fn chunk(&self, index: usize) -> Arc<[u8]> {
        if let Some(chunk) = self.recorded(index) {
            return chunk;
        }
        let mut source = lock(&self.source);
        // An earlier run's thread may have read it while we waited.
        self.recorded(index).unwrap_or_else(|| {
            let mut buffer = vec![0; CHUNK_BYTES];
            let length = source.read(&mut buffer).unwrap_or(0);
            let chunk = Arc::from(&buffer[..length]);
            lock(&self.chunks).push(Arc::clone(&chunk));
            chunk
        })
    }

    fn recorded(&self, index: usize) -> Option<Arc<[u8]>> {
        lock(&self.chunks).get(index).cloned()
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
