//! The packets of gdb's remote protocol, which lldb speaks too.

use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use crate::tracer::inherited_descriptor;

const INTERRUPT: u8 = 3;
const ESCAPE: u8 = b'}';

/// A socket that we were started with, by its descriptor.
#[derive(Clone, Copy)]
pub enum Endpoint {
    Connected(i32),
    Listening(i32),
}

pub struct Connection {
    stream: UnixStream,
    pub(super) acknowledges: bool,
}

impl Connection {
    pub fn open(endpoint: Endpoint) -> io::Result<Self> {
        let stream = match endpoint {
            Endpoint::Connected(number) => UnixStream::from(inherited_descriptor(number)?),
            Endpoint::Listening(number) => {
                UnixListener::from(inherited_descriptor(number)?)
                    .accept()?
                    .0
            }
        };
        Ok(Self {
            stream,
            acknowledges: true,
        })
    }

    /// Reads on a thread of its own, since a request to stop comes while the program runs. That, and
    /// the connection's end, call `interrupt`.
    pub(super) fn packets(
        &self,
        interrupt: impl Fn() + Send + 'static,
    ) -> io::Result<Receiver<Vec<u8>>> {
        let (mut reader, (sender, receiver)) =
            (BufReader::new(self.stream.try_clone()?), mpsc::channel());
        thread::spawn(move || {
            let mut next = || {
                let mut byte = [0];
                while byte != *b"$" {
                    io::Read::read_exact(&mut reader, &mut byte).ok()?;
                    if byte == [INTERRUPT] {
                        interrupt();
                    }
                }
                let mut packet = Vec::new();
                reader.read_until(b'#', &mut packet).ok()?;
                packet.pop();
                // A local socket changes nothing, so the checksum is not looked at.
                io::Read::read_exact(&mut reader, &mut [0; 2]).ok()?;
                sender.send(packet).ok()
            };
            while next().is_some() {}
            interrupt();
        });
        Ok(receiver)
    }

    pub(super) fn acknowledge(&mut self) -> io::Result<()> {
        if self.acknowledges {
            self.stream.write_all(b"+")
        } else {
            Ok(())
        }
    }

    pub(super) fn send(&mut self, reply: &[u8]) -> io::Result<()> {
        let mut packet = vec![b'$'];
        for &byte in reply {
            match byte {
                b'$' | b'#' | b'*' | ESCAPE => packet.extend([ESCAPE, byte ^ 0x20]),
                _ => packet.push(byte),
            }
        }
        let checksum = packet[1..]
            .iter()
            .fold(0u8, |sum, &it| sum.wrapping_add(it));
        write!(packet, "#{checksum:02x}")?;
        self.stream.write_all(&packet)
    }
}

pub(super) fn to_hex(bytes: &[u8]) -> String {
    let digits = bytes.iter().flat_map(|it| [it >> 4, it & 15]);
    digits
        .map(|it| char::from(b"0123456789abcdef"[usize::from(it)]))
        .collect()
}

pub(super) fn from_hex(text: &str) -> Option<Vec<u8>> {
    let pairs = text.as_bytes().as_chunks::<2>().0.iter();
    pairs
        .map(|it| u8::from_str_radix(str::from_utf8(it).ok()?, 16).ok())
        .collect()
}

pub(super) fn number(text: &str) -> Option<u64> {
    u64::from_str_radix(text, 16).ok()
}
