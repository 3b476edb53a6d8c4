//! Answers a debugger's packets.

use std::cell::RefCell;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::Relaxed};
use std::sync::mpsc::Receiver;
use std::time::Duration;

use dbgkeep_dwarf::Machine;
use libc::pid_t;

use super::connection::{Connection, from_hex, number, to_hex};
use super::keeper::{Hidden, Keeper, Voice};
use super::launching::{Settings, signal_for_gdb};
use super::registers::{Description, descriptions, target_xml};
use crate::following::{Builds, binary_of};
use crate::tracer::{
    Debuggee, Ending, Halt, Motion, Program, Register, Registers, VectorArea, Watchpoint,
    send_signal,
};

const FEATURES: &str = "PacketSize=8000;QStartNoAckMode+;QPassSignals+;qXfer:features:read+;qXfer:auxv:read+;\
    qXfer:siginfo:read+;qXfer:threads:read+;swbreak+;QDisableRandomization+;QEnvironmentHexEncoded+;\
    QEnvironmentReset+;QEnvironmentUnset+;QSetWorkingDir+;QStartupWithShell+";
const TRIPLE: &[u8] = b"x86_64-unknown-linux-gnu";
/// Where `fxsave` puts the vector registers.
const VECTORS: std::ops::Range<usize> = 160..416;
const FAILED: &str = "E01";
const MAX_READ_BYTES: u64 = 0x3f00;
/// The terminal's own interrupt reaches the program within this time, if it does at all.
const TERMINAL_DELAY: Duration = Duration::from_millis(100);

struct Server<'k, 'p> {
    connection: Connection,
    packets: Receiver<Vec<u8>>,
    is_lldb: bool,
    is_multiprocess: bool,
    registers: Vec<Description>,
    settings: Settings,
    passed_signals: Vec<i32>,
    keeper: &'k RefCell<Keeper<'p>>,
    voice: &'k dyn Voice,
    /// The process, while it runs.
    running: Arc<AtomicI32>,
    is_interrupted: &'k AtomicBool,
}

/// The state of a debugger's session with one process.
struct Target<'o, 'p> {
    debuggee: Debuggee<'o, 'p>,
    /// The thread whose registers are meant.
    selected: pid_t,
    last: (pid_t, Halt),
    /// A thread's registers from before the debugger first changed them.
    changed: Vec<(pid_t, Registers, VectorArea)>,
}

/// Serves one debugger until it leaves. `is_interrupted` is set when the terminal interrupts us.
pub fn serve(
    program: &Program,
    builds: &dyn Builds,
    connection: Connection,
    is_lldb: bool,
    voice: &dyn Voice,
    is_interrupted: &Arc<AtomicBool>,
) -> io::Result<()> {
    let binary = binary_of(program.executable(), builds, Vec::new());
    let keeper = RefCell::new(Keeper::new(&binary, program.executable(), is_interrupted));
    let running = Arc::new(AtomicI32::new(0));
    let (process, flag) = (Arc::clone(&running), Arc::clone(is_interrupted));
    let packets = connection.packets(move || {
        if flag.swap(true, Relaxed) {
            std::thread::sleep(TERMINAL_DELAY);
        }
        if let process @ 1.. = process.load(Relaxed) {
            send_signal(process, if is_lldb { libc::SIGSTOP } else { libc::SIGINT });
        }
    })?;
    let mut server = Server {
        connection,
        packets,
        is_lldb,
        is_multiprocess: false,
        registers: descriptions(),
        settings: Settings::default(),
        passed_signals: Vec::new(),
        keeper: &keeper,
        voice,
        running,
        is_interrupted,
    };
    while let Some(packet) = server.next_packet()? {
        let hidden = &mut Hidden(&keeper);
        let started = match packet.split_once(';') {
            Some(("vRun", words)) => (server
                .settings
                .launch(words.split(';').skip(1), !is_lldb)
                .ok())
            .and_then(|launch| Debuggee::start(program, &launch, hidden).ok()),
            Some(("vAttach", process)) => {
                number(process).and_then(|it| Debuggee::attach(program, it as u32, hidden).ok())
            }
            _ => {
                let reply = server.answer_idle(&packet);
                server.connection.send(&reply)?;
                continue;
            }
        };
        match started {
            Some(debuggee) => server.debug(debuggee)?,
            None => server.connection.send(FAILED.as_bytes())?,
        }
    }
    Ok(())
}

impl<'p> Server<'_, 'p> {
    fn next_packet(&mut self) -> io::Result<Option<String>> {
        let Ok(packet) = self.packets.recv() else {
            return Ok(None);
        };
        self.connection.acknowledge()?;
        Ok(Some(String::from_utf8_lossy(&packet).into_owned()))
    }

    /// Answers until the process is gone.
    fn debug(&mut self, debuggee: Debuggee<'_, 'p>) -> io::Result<()> {
        let first = if self.is_lldb {
            Halt::Signal(libc::SIGSTOP)
        } else if debuggee.is_attached() {
            Halt::Signal(0)
        } else {
            Halt::Step
        };
        let selected = debuggee.process();
        let mut target = Target {
            debuggee,
            selected,
            last: (selected, first),
            changed: Vec::new(),
        };
        self.connection.send(self.stop_reply(&target).as_bytes())?;
        while let Some(packet) = self.next_packet()? {
            let reply = match packet.split_once(';').unwrap_or((&packet, "")) {
                ("vCont", actions) => self.resume(&mut target, actions)?.into_bytes(),
                (action @ ("c" | "s"), "") => self.resume(&mut target, action)?.into_bytes(),
                ("D", _) => {
                    target.debuggee.detach();
                    return self.connection.send(b"OK");
                }
                (verb @ ("k" | "vKill"), _) => {
                    send_signal(target.debuggee.process(), libc::SIGKILL);
                    drop(target);
                    return self
                        .connection
                        .send(if verb == "k" { b"X09" } else { b"OK" });
                }
                _ => self
                    .answer(&mut target, &packet)
                    .unwrap_or_else(|| FAILED.into()),
            };
            self.connection.send(&reply)?;
            if matches!(target.last.1, Halt::Ended(_)) {
                return Ok(());
            }
        }
        if target.debuggee.is_attached() {
            target.debuggee.detach();
        }
        Ok(())
    }

    fn resume(&mut self, target: &mut Target<'_, 'p>, actions: &str) -> io::Result<String> {
        let parse = |action: &str| {
            let (verb, thread) = action.split_once(':').unwrap_or((action, "-1"));
            let signal = verb
                .get(1..)
                .and_then(number)
                .map_or(0, |it| self.native_signal(it as i32));
            (
                thread_in(thread),
                Motion {
                    is_step: verb.starts_with(['s', 'S']),
                    signal,
                },
            )
        };
        let actions: Vec<_> = actions.split(';').map(parse).collect();
        let motion_of = |task| {
            actions
                .iter()
                .find(|it| it.0.is_none_or(|it| it == task))
                .map(|it| it.1)
        };
        // A call that the debugger makes has a stack pointer of its own, and leaves the registers as they were.
        let is_changed = |&(task, old, area): &(pid_t, Registers, VectorArea)| {
            let new = target.debuggee.registers(task).unwrap_or(old);
            let differs = |number| old.by_dwarf_number(number) != new.by_dwarf_number(number);
            (old[Register::Rsp] <= new[Register::Rsp]).then(|| {
                (0..=16).any(differs)
                    || target
                        .debuggee
                        .vector_area(task)
                        .is_ok_and(|it| it[VECTORS] != area[VECTORS])
            })
        };
        if target.changed.iter().any(|it| is_changed(it) == Some(true)) {
            self.keeper.borrow_mut().note_change();
        }
        target.changed.retain(|it| is_changed(it).is_none());
        let stepping = target
            .debuggee
            .threads()
            .into_iter()
            .find(|&it| motion_of(it).is_some_and(|it| it.is_step));
        // The terminal's interrupt at the debugger's prompt was not meant for the program.
        let ignores_interrupt =
            self.is_interrupted.swap(false, Relaxed) && target.debuggee.has_pending_interrupt();
        self.keeper.borrow_mut().prepare(
            &target.debuggee,
            stepping.unwrap_or(target.last.0),
            stepping,
        );
        self.tell()?;
        target.debuggee.passed_signals = self.passed_signals.iter().copied().collect();
        self.running.store(target.debuggee.process(), Relaxed);
        target.last = target.debuggee.resume(motion_of)?;
        if ignores_interrupt && target.last.1 == Halt::Signal(libc::SIGINT) {
            target.last = target
                .debuggee
                .resume(|it| motion_of(it).map(|it| Motion { signal: 0, ..it }))?;
        }
        self.running.store(0, Relaxed);
        target.selected = target.last.0;
        self.tell()?;
        Ok(self.stop_reply(target))
    }

    /// While the program runs, a debugger shows such packets as its output.
    fn tell(&mut self) -> io::Result<()> {
        let notes = std::mem::take(&mut self.keeper.borrow_mut().notes);
        notes.iter().try_for_each(|it| {
            self.connection
                .send(format!("O{}", to_hex(self.voice.sentence(it).as_bytes())).as_bytes())
        })
    }

    fn wire_signal(&self, signal: i32) -> i32 {
        if self.is_lldb {
            signal
        } else {
            signal_for_gdb(signal)
        }
    }

    fn native_signal(&self, wire: i32) -> i32 {
        (1..=64)
            .find(|&it| self.wire_signal(it) == wire)
            .unwrap_or(0)
    }

    fn thread_name(&self, target: &Target, task: pid_t) -> String {
        match self.is_multiprocess {
            true => format!("p{:x}.{task:x}", target.debuggee.process()),
            false => format!("{task:x}"),
        }
    }

    fn stop_reply(&self, target: &Target) -> String {
        self.reply_for(target, target.last)
    }

    fn reply_for(&self, target: &Target, (task, halt): (pid_t, Halt)) -> String {
        let process = if self.is_multiprocess {
            format!(";process:{:x}", target.debuggee.process())
        } else {
            String::new()
        };
        let (signal, reason) = match halt {
            Halt::Ended(Ending::Exited(status)) => return format!("W{status:02x}{process}"),
            Halt::Ended(Ending::Signalled(signal)) => {
                return format!("X{:02x}{process}", self.wire_signal(signal));
            }
            Halt::Ended(_) => return format!("W00{process}"),
            Halt::Breakpoint if self.is_lldb => (libc::SIGTRAP, "reason:breakpoint;".to_owned()),
            Halt::Breakpoint => (libc::SIGTRAP, "swbreak:;".to_owned()),
            Halt::Step => (
                libc::SIGTRAP,
                if self.is_lldb { "reason:trace;" } else { "" }.to_owned(),
            ),
            Halt::Watchpoint(it) => (
                libc::SIGTRAP,
                format!(
                    "{}watch:{:x};",
                    if it.sees_reads { "a" } else { "" },
                    it.address
                ),
            ),
            Halt::Signal(signal) => (signal, String::new()),
        };
        let mut reply = format!(
            "T{:02x}thread:{};{reason}",
            self.wire_signal(signal),
            self.thread_name(target, task)
        );
        if let Ok(registers) = target.debuggee.registers(task) {
            // The frame pointer, the stack pointer and the program counter save the debugger a question.
            reply.extend([6, 7, 16].map(|it| {
                format!(
                    "{it:02x}:{};",
                    to_hex(&self.registers[it].read(registers, &[0; _]))
                )
            }));
        }
        reply
    }

    /// What can be asked whether or not a process runs. An empty reply says that we do not know the packet.
    fn answer_idle(&mut self, packet: &str) -> Vec<u8> {
        let (name, value) = packet.split_once(':').unwrap_or((packet, ""));
        let reply = match name {
            "qSupported" => {
                self.is_multiprocess = !self.is_lldb && value.contains("multiprocess+");
                format!(
                    "{FEATURES}{}",
                    if self.is_multiprocess {
                        ";multiprocess+"
                    } else {
                        ""
                    }
                )
            }
            "QStartNoAckMode" => {
                self.connection.acknowledges = false;
                "OK".to_owned()
            }
            "QPassSignals" => {
                self.passed_signals = value
                    .split(';')
                    .filter_map(number)
                    .map(|it| self.native_signal(it as i32))
                    .collect();
                "OK".to_owned()
            }
            "qXfer" if let Some(span) = value.strip_prefix("features:read:target.xml:") => {
                return part_of(target_xml(&self.registers).as_bytes(), span).unwrap_or_default();
            }
            "qXfer" if let Some(span) = value.strip_prefix("threads:read::") => {
                return part_of(b"<threads/>", span).unwrap_or_default();
            }
            "vFile" => {
                let (operation, arguments) = value.split_once(':').unwrap_or_default();
                return self
                    .settings
                    .file_request(operation, arguments)
                    .unwrap_or_default();
            }
            "qHostInfo" => format!(
                "triple:{};ptrsize:8;endian:little;watchpoint_exceptions_received:after;",
                to_hex(TRIPLE)
            ),
            "vCont?" => "vCont;c;C;s;S".to_owned(),
            "!" | "qSymbol" | "qLaunchSuccess" => "OK".to_owned(),
            "?" => "W00".to_owned(),
            "qfThreadInfo" | "qsThreadInfo" => "l".to_owned(),
            _ if name.starts_with('H') => "OK".to_owned(),
            _ => self
                .settings
                .set(name, value)
                .map_or("", |is_done| if is_done { "OK" } else { FAILED })
                .to_owned(),
        };
        reply.into_bytes()
    }

    /// `None` for a request that fails.
    fn answer(&mut self, target: &mut Target<'_, 'p>, packet: &str) -> Option<Vec<u8>> {
        let (debuggee, (verb, rest)) = (&target.debuggee, packet.split_at_checked(1)?);
        let (name, value) = packet.split_once(':').unwrap_or((packet, ""));
        let done = |is_done: bool| is_done.then(|| "OK".to_owned());
        let reply = match (verb, name) {
            ("?", _) => self.stop_reply(target),
            ("g" | "G" | "p" | "P", _) => self.access_registers(target, verb, rest)?,
            ("m", _) => to_hex(&self.read_memory(target, rest).filter(|it| !it.is_empty())?),
            ("M", _) => done(self.write_memory(
                target,
                number(rest.split_once(',')?.0)?,
                &from_hex(value)?,
            ))?,
            ("Z" | "z", _) => done(set_trap(&mut target.debuggee, verb == "Z", rest)?)?,
            ("H", _) => {
                target.selected = thread_in(rest.get(1..)?)
                    .filter(|_| rest.starts_with('g'))
                    .unwrap_or(target.selected);
                "OK".to_owned()
            }
            ("T", _) => done(debuggee.threads().contains(&thread_in(rest)?))?,
            (_, "qC") => format!("QC{}", self.thread_name(target, target.last.0)),
            (_, "qAttached") => u8::from(debuggee.is_attached()).to_string(),
            (_, "qfThreadInfo") => format!(
                "m{}",
                Vec::from_iter(
                    debuggee
                        .threads()
                        .into_iter()
                        .map(|it| self.thread_name(target, it))
                )
                .join(",")
            ),
            (_, "qProcessInfo") => format!(
                "pid:{:x};triple:{};ostype:linux;ptrsize:8;endian:little;",
                debuggee.process(),
                to_hex(TRIPLE)
            ),
            _ if let Some(thread) = name.strip_prefix("qThreadStopInfo") => {
                let task = thread_in(thread)?;
                self.reply_for(
                    target,
                    if task == target.last.0 {
                        target.last
                    } else {
                        (task, Halt::Signal(0))
                    },
                )
            }
            (_, "qGetTLSAddr") => {
                let [thread, offset, link] = *Vec::from_iter(value.split(',')).first_chunk()?;
                // A library's entry in the loader's list starts with its load bias.
                let (stop, mut load_bias) = (debuggee.stop(thread_in(thread)?)?, [0; 8]);
                let is_listed = debuggee.read(number(link)?, &mut load_bias);
                let block = stop.thread_local_block(if is_listed {
                    u64::from_le_bytes(load_bias)
                } else {
                    stop.in_executable(0)
                })?;
                format!("{:x}", block.wrapping_add(number(offset)?))
            }
            (_, "qXfer") if let Some((contents, span)) = self.transferred(target, value) => {
                return part_of(&contents?, span);
            }
            _ if name
                .strip_prefix("qRcmd,")
                .and_then(from_hex)
                .is_some_and(|it| it == b"keep") =>
            {
                let note = self
                    .keeper
                    .borrow_mut()
                    .keep_frames(&debuggee.stop(target.selected)?);
                self.keeper.borrow_mut().notes.push(note);
                done(self.tell().is_ok())?
            }
            _ => return Some(self.answer_idle(packet)),
        };
        Some(reply.into_bytes())
    }

    /// An object that is read in parts, and the part that is asked for.
    fn transferred<'v>(
        &self,
        target: &Target,
        request: &'v str,
    ) -> Option<(Option<Vec<u8>>, &'v str)> {
        let (debuggee, (object, span)) = (&target.debuggee, request.split_once(":read::")?);
        let contents = match object {
            "auxv" => std::fs::read(format!("/proc/{}/auxv", debuggee.process())).ok(),
            "siginfo" => debuggee
                .signal_info(target.selected)
                .ok()
                .map(|it| it.map(i32::to_le_bytes).concat()),
            "threads" => {
                let each = debuggee.threads().into_iter().map(|task| {
                    let mut name =
                        std::fs::read_to_string(format!("/proc/{task}/comm")).unwrap_or_default();
                    name.retain(|it| !it.is_control() && !"<>&\"".contains(it));
                    format!(
                        r#"<thread id="{}" name="{name}"/>"#,
                        self.thread_name(target, task)
                    )
                });
                Some(format!("<threads>{}</threads>", each.collect::<String>()).into_bytes())
            }
            _ => return None,
        };
        Some((contents, span))
    }

    fn access_registers(&mut self, target: &mut Target, verb: &str, rest: &str) -> Option<String> {
        let (debuggee, task) = (&target.debuggee, target.selected);
        let (mut registers, mut area) = (
            debuggee.registers(task).ok()?,
            debuggee.vector_area(task).ok()?,
        );
        let (chosen, value) = match verb {
            "g" | "G" => (&self.registers[..], rest),
            _ => {
                let (index, value) = rest.split_once('=').unwrap_or((rest, ""));
                (
                    std::slice::from_ref(self.registers.get(number(index)? as usize)?),
                    value,
                )
            }
        };
        if matches!(verb, "g" | "p") {
            return Some(
                chosen
                    .iter()
                    .map(|it| to_hex(&it.read(registers, &area)))
                    .collect(),
            );
        }
        if !target.changed.iter().any(|it| it.0 == task) {
            target.changed.push((task, registers, area));
        }
        let value = from_hex(value)?;
        let mut value = &value[..];
        for description in chosen {
            description.write(
                &mut registers,
                &mut area,
                value.split_off(..description.bytes)?,
            );
        }
        debuggee
            .set_registers(task, registers)
            .and_then(|()| debuggee.set_vector_area(task, area))
            .ok()?;
        Some("OK".to_owned())
    }

    /// Gives as many bytes as can be read.
    fn read_memory(&mut self, target: &Target<'_, 'p>, span: &str) -> Option<Vec<u8>> {
        let (address, count) = span.split_once(',')?;
        let (address, count) = (number(address)?, number(count)?.min(MAX_READ_BYTES));
        self.keeper
            .borrow_mut()
            .read(&target.debuggee, target.selected, address, count as usize)
            .or_else(|| {
                let in_page = crate::tracer::PAGE_BYTES - address % crate::tracer::PAGE_BYTES;
                [count, count.min(in_page)].into_iter().find_map(|count| {
                    let mut bytes = vec![0; count as usize];
                    target.debuggee.read(address, &mut bytes).then_some(bytes)
                })
            })
    }

    fn write_memory(&mut self, target: &Target, address: u64, bytes: &[u8]) -> bool {
        /// A debugger builds the frame for a call of its own within so many bytes below the stack pointer.
        const CALL_FRAME_BYTES: u64 = 1 << 16;
        let changed = target
            .changed
            .iter()
            .find(|it| it.0 == target.selected)
            .map(|it| it.1);
        let registers = changed.or_else(|| target.debuggee.registers(target.selected).ok());
        let is_for_call = registers.is_some_and(|it| {
            (128..CALL_FRAME_BYTES).contains(&it[Register::Rsp].wrapping_sub(address))
        });
        let is_written = target.debuggee.write(address, bytes);
        if is_written && !is_for_call {
            self.keeper.borrow_mut().note_change();
        }
        is_written
    }
}

/// Inserts or removes a breakpoint or a watchpoint.
fn set_trap(debuggee: &mut Debuggee, inserts: bool, request: &str) -> Option<bool> {
    let [kind, address, bytes] = *Vec::from_iter(request.split([',', ';'])).first_chunk()?;
    let (mut address, end) = (
        number(address)?,
        number(address)?.checked_add(number(bytes)?)?,
    );
    if matches!(kind, "0" | "1") {
        return Some(if inserts {
            debuggee.insert_breakpoint(address)
        } else {
            (debuggee.remove_breakpoint(address), true).1
        });
    }
    let mut parts = Vec::new();
    while address < end && parts.len() <= 4 {
        let bytes = [8, 4, 2, 1]
            .into_iter()
            .find(|&it| address % it == 0 && it <= end - address)?;
        parts.push(Some(Watchpoint {
            address,
            bytes,
            sees_reads: kind != "2",
        }));
        address += bytes;
    }
    let inserted = parts
        .iter()
        .take_while(|&&it| !inserts || debuggee.replace_watchpoint(None, it))
        .count();
    if !inserts || inserted < parts.len() {
        parts[..inserted]
            .iter()
            .for_each(|&it| _ = debuggee.replace_watchpoint(it, None));
    }
    Some(inserted == parts.len())
}

/// `None` stands for any thread, or all.
fn thread_in(text: &str) -> Option<pid_t> {
    let thread = text
        .strip_prefix('p')
        .map_or(Some(text), |it| Some(it.split_once('.')?.1))?;
    number(thread).filter(|&it| it != 0).map(|it| it as pid_t)
}

/// `span` is an offset and a length.
fn part_of(contents: &[u8], span: &str) -> Option<Vec<u8>> {
    let (offset, length) = span.split_once(',')?;
    let rest = contents.get(number(offset)? as usize..).unwrap_or_default();
    let part = &rest[..rest.len().min(number(length)?.min(MAX_READ_BYTES) as usize)];
    Some([if part.len() < rest.len() { b"m" } else { b"l" }, part].concat())
}
