//! The far end of the firmware's serial line: standard input and output.

use std::io::{self, IsTerminal, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;

use avrct_analyzer::base::files;
use avrct_analyzer::{Error, Result};
use avrct_sim::avr::Machine;

/// More than a USART can receive in one slice, so that a chunk never runs out in the middle of one.
const CHUNK_BYTES: usize = 4096;
/// How long a pipe gets to deliver its first bytes, so that `echo … |` gives the same cycles each time.
const FIRST_WAIT: Duration = Duration::from_millis(100);

pub struct SerialLine {
    /// Started once the firmware listens, so that other firmware leaves standard input alone.
    input: Option<Receiver<Vec<u8>>>,
    /// A file is always waited for, which makes the run repeatable.
    input_is_file: bool,
    pub input_has_ended: bool,
    /// The output so far, where it is not to be printed as it comes.
    pub kept: Option<Vec<u8>>,
    /// Whether the reader of the output has left, as `head` does.
    pub is_abandoned: bool,
}

impl SerialLine {
    pub fn new(keeps_output: bool) -> Self {
        Self {
            input: None,
            input_is_file: std::fs::metadata("/dev/stdin").is_ok_and(|input| input.is_file()),
            input_has_ended: false,
            kept: keeps_output.then(Vec::new),
            is_abandoned: false,
        }
    }

    /// Passes on the firmware's output.
    pub fn deliver(&mut self, machine: &mut Machine) -> Result<()> {
        let bytes = machine.take_serial_output();
        if let Some(kept) = &mut self.kept {
            kept.extend(bytes);
            if kept.len() as u64 > files::MAX_FILE_BYTES {
                return Err(Error::input(format!(
                    "--json holds at most {} MB of output",
                    files::MAX_FILE_BYTES >> 20
                )));
            }
        } else if !bytes.is_empty() {
            match io::stdout().write_all(&bytes).and_then(|()| io::stdout().flush()) {
                Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.is_abandoned = true,
                Err(error) => return Err(Error::input(format!("cannot write the serial output: {error}"))),
                Ok(()) => {}
            }
        }
        Ok(())
    }

    /// Gives the firmware more input if it is running low, and waits up to `patience` for that.
    pub fn supply(&mut self, machine: &mut Machine, mut patience: Duration) {
        let serial = machine.peripherals().serial();
        if self.input_has_ended || !serial.is_listening() || serial.unread_bytes() >= CHUNK_BYTES {
            return;
        }
        if self.input_is_file {
            patience = Duration::MAX;
        } else if self.input.is_none() && !io::stdin().is_terminal() {
            patience = patience.max(FIRST_WAIT);
        }
        match self.input.get_or_insert_with(read_in_background).recv_timeout(patience) {
            Ok(chunk) => machine.send_serial_input(&chunk),
            Err(RecvTimeoutError::Disconnected) => self.input_has_ended = true,
            Err(RecvTimeoutError::Timeout) => {}
        }
    }
}

fn read_in_background() -> Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::sync_channel(16);
    std::thread::spawn(move || {
        let mut chunk = [0; CHUNK_BYTES];
        while let Ok(length @ 1..) = io::stdin().read(&mut chunk) {
            if sender.send(chunk[..length].to_vec()).is_err() {
                break;
            }
        }
    });
    receiver
}
