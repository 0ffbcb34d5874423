//! The command under `run`: it gets each signal once, and its exit code is ours.

use std::ffi::OsString;
use std::io::{self, ErrorKind, IsTerminal};
use std::os::unix::process::ExitStatusExt;

use futures_util::stream::{self, BoxStream, SelectAll, StreamExt};
use rustix::process::{Pid, Signal, kill_process, kill_process_group};
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

const PASSED_ON: [Signal; 6] =
    [Signal::INT, Signal::TERM, Signal::HUP, Signal::QUIT, Signal::USR1, Signal::USR2];

pub struct Signals(SelectAll<BoxStream<'static, Signal>>);

impl Signals {
    /// From now on these signals do not end this process.
    pub fn catch() -> io::Result<Self> {
        let catch = |which: Signal| {
            let mut caught = signal(SignalKind::from_raw(which.as_raw()))?;
            Ok(stream::poll_fn(move |cx| caught.poll_recv(cx)).map(move |()| which).boxed())
        };
        let wanted = PASSED_ON.into_iter().filter(|which| *which != Signal::HUP || !under_nohup());
        wanted.map(catch).collect::<io::Result<_>>().map(Self)
    }
}

/// Catching a signal that is being ignored would make it fatal to the command again.
fn under_nohup() -> bool {
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let ignored = status.lines().find_map(|line| line.strip_prefix("SigIgn:"));
    let ignored = ignored.and_then(|mask| u64::from_str_radix(mask.trim(), 16).ok());
    ignored.is_some_and(|mask| mask >> (Signal::HUP.as_raw() - 1) & 1 == 1)
}

/// Returns the exit code that a shell would.
pub async fn run(words: &[OsString], variables: Vec<(&str, OsString)>, signals: Signals) -> u8 {
    let mut command = Command::new(&words[0]);
    command.args(&words[1..]).envs(variables);
    supervise(command, signals).await.unwrap_or_else(|error| {
        eprintln!("noopgate: cannot run {}: {error}", words[0].display());
        if error.kind() == ErrorKind::NotFound { 127 } else { 126 }
    })
}

/// Terraform takes a second interrupt for an order to quit without saving its state. At a terminal
/// the command shares our process group, so the keyboard's signals reach it without us. Elsewhere
/// it has its own, so a signal to our group reaches it only through us.
async fn supervise(mut command: Command, Signals(mut signals): Signals) -> io::Result<u8> {
    let at_terminal =
        io::stdin().is_terminal() || io::stdout().is_terminal() || io::stderr().is_terminal();
    if !at_terminal {
        command.process_group(0);
    }
    let mut child = command.spawn()?;
    // Only now, because the command would inherit the limit.
    crate::cli::serve::disable_core_dumps();
    let id = child.id().and_then(|id| Pid::from_raw(id.cast_signed()));
    loop {
        let which = tokio::select! {
            status = child.wait() => {
                let status = status?;
                return Ok(status.code().unwrap_or(128 + status.signal().unwrap_or(0)) as u8);
            }
            Some(which) = signals.next() => which,
        };
        // Sending fails only if the command has just ended.
        match (id, which) {
            (Some(id), _) if !at_terminal => kill_process_group(id, which).unwrap_or(()),
            (None, _) | (_, Signal::INT | Signal::QUIT) => {}
            (Some(id), _) => kill_process(id, which).unwrap_or(()),
        }
    }
}
