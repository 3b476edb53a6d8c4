//! How a debugger wants the program started, and what it may ask about the machine while none runs.

use std::ffi::OsString;
use std::fs::File;
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::sync::Arc;
use std::time::Duration;

use hashbrown::HashMap;

use super::connection::{from_hex, number};
use crate::tracer::{Company, Launch, Stream, Surroundings};

/// Linux's signals from 1 on, as gdb numbers them. lldb numbers them as Linux does.
const GDB_SIGNALS: [i32; 33] = [
    1, 2, 3, 4, 5, 6, 10, 8, 9, 30, 11, 31, 13, 14, 15, 143, 20, 19, 17, 18, 21, 22, 16, 24, 25,
    26, 27, 28, 23, 32, 12, 77, 45,
];

#[derive(Default)]
pub struct Settings {
    surroundings: Surroundings,
    environment: Vec<(OsString, OsString)>,
    randomizes_addresses: bool,
    /// The files that the debugger has opened, which are those under `/proc`.
    files: HashMap<u64, File>,
}

pub fn signal_for_gdb(signal: i32) -> i32 {
    match signal {
        1..=33 => GDB_SIGNALS[signal as usize - 1],
        34..=63 => signal + 12,
        64 => 78,
        _ => 0,
    }
}

fn text(hex: &str) -> Option<OsString> {
    from_hex(hex).map(OsString::from_vec)
}

fn open(path: &OsString, stream: usize, appends: bool) -> io::Result<Stream> {
    let mut options = File::options();
    let is_output = stream > 0;
    options
        .read(!is_output)
        .write(is_output)
        .create(is_output)
        .append(appends)
        .truncate(is_output && !appends);
    Ok(Stream::File(Arc::new(
        options.custom_flags(libc::O_NOCTTY).open(path)?,
    )))
}

impl Settings {
    /// `None` for a packet that is about something else.
    pub fn set(&mut self, name: &str, value: &str) -> Option<bool> {
        let mut define = |definition: Vec<u8>| {
            let (name, value) = definition.split_at(definition.iter().position(|&it| it == b'=')?);
            self.environment.push((
                OsString::from_vec(name.to_vec()),
                OsString::from_vec(value[1..].to_vec()),
            ));
            Some(())
        };
        let done = match name {
            "QEnvironment" => define(value.into()),
            "QEnvironmentHexEncoded" => from_hex(value).and_then(define),
            "QEnvironmentUnset" => text(value).map(|it| self.surroundings.unset.push(it)),
            "QEnvironmentReset" => {
                (self.environment, self.surroundings.unset) = Default::default();
                Some(())
            }
            "QSetWorkingDir" => {
                text(value).map(|it| self.surroundings.folder = (!it.is_empty()).then(|| it.into()))
            }
            "QDisableRandomization" | "QSetDisableASLR" => {
                self.randomizes_addresses = value == "0";
                Some(())
            }
            "QStartupWithShell" | "QLaunchArch" | "QSetDetachOnError" => Some(()),
            _ => {
                let stream = ["QSetSTDIN", "QSetSTDOUT", "QSetSTDERR"]
                    .iter()
                    .position(|&it| it == name)?;
                text(value)
                    .and_then(|it| open(&it, stream, false).ok())
                    .map(|it| self.surroundings.streams[stream] = it)
            }
        };
        Some(done.is_some())
    }

    /// `words` are the program's arguments, in hex. gdb leaves redirections among them to a shell, which we do not start.
    pub fn launch<'w>(
        &self,
        words: impl Iterator<Item = &'w str>,
        redirects: bool,
    ) -> io::Result<Launch> {
        const REDIRECTIONS: [(&str, usize); 5] =
            [("2>>", 2), ("2>", 2), (">>", 1), (">", 1), ("<", 0)];
        let (mut surroundings, mut arguments) = (self.surroundings.clone(), Vec::new());
        let mut words = words.filter_map(text);
        while let Some(word) = words.next() {
            let found = REDIRECTIONS
                .iter()
                .find_map(|it| Some((it, word.to_str()?.strip_prefix(it.0)?)));
            match found.filter(|_| redirects) {
                Some((("2>", _), "&1")) => {
                    surroundings.streams[2] = surroundings.streams[1].clone()
                }
                Some((&(operator, stream), rest)) => {
                    let path = if rest.is_empty() {
                        words.next().unwrap_or_default()
                    } else {
                        rest.into()
                    };
                    let path = surroundings
                        .folder
                        .as_ref()
                        .map_or(path.clone(), |it| it.join(&path).into());
                    surroundings.streams[stream] = open(&path, stream, operator.ends_with(">>"))?;
                }
                None => arguments.push(word),
            }
        }
        Ok(Launch {
            arguments,
            environment: self.environment.clone(),
            timeout: Duration::MAX,
            randomizes_addresses: self.randomizes_addresses,
            company: Company::Own(Box::new(surroundings)),
            ..Launch::default()
        })
    }

    /// A request about a file. Files are only read.
    pub fn file_request(&mut self, operation: &str, arguments: &str) -> Option<Vec<u8>> {
        const FAILED: &[u8] = b"F-1,2";
        let arguments: Vec<_> = arguments.split(',').collect();
        let data = |bytes: &[u8]| [format!("F{:x};", bytes.len()).as_bytes(), bytes].concat();
        let reply = match (operation, &arguments[..]) {
            ("setfs", _) => Some(b"F0".to_vec()),
            ("open", [path, "0", _]) => text(path).and_then(|it| File::open(it).ok()).map(|file| {
                let free = (3..).find(|it| !self.files.contains_key(it)).unwrap_or(0);
                self.files.insert(free, file);
                format!("F{free:x}").into_bytes()
            }),
            ("pread", [file, count, offset]) => {
                let mut bytes = vec![0; number(count)?.min(1 << 13) as usize];
                let read = self
                    .files
                    .get(&number(file)?)
                    .and_then(|it| it.read_at(&mut bytes, number(offset)?).ok());
                read.map(|it| data(&bytes[..it]))
            }
            ("close", [file]) => self.files.remove(&number(file)?).map(|_| b"F0".to_vec()),
            ("readlink", [path]) => std::fs::read_link(text(path)?)
                .ok()
                .map(|it| data(&it.into_os_string().into_vec())),
            _ => return None,
        };
        Some(reply.unwrap_or_else(|| FAILED.to_vec()))
    }
}
