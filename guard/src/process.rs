//! A server's process on the host.

use std::{io, process::Stdio, time::Duration};

use rustix::process::{Pid, Signal, kill_process_group};
use tokio::{
    process::{Child, ChildStdin, ChildStdout, Command},
    time::timeout,
};

use crate::Program;

/// A process and whatever it starts, all killed when this is dropped.
pub(crate) struct Process {
    child: Child,
    /// Launchers such as `npx` leave the server behind when only they are signalled.
    group: Option<Pid>,
}

impl Process {
    /// `prepare` sets what the program inherits, before its own variables are added.
    pub fn start(program: &Program, prepare: impl FnOnce(&mut Command)) -> io::Result<(Self, ChildStdout, ChildStdin)> {
        let mut command = Command::new(&program.command);
        prepare(&mut command);
        command.args(&program.args).envs(&program.env).process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped());
        if let Some(cwd) = &program.cwd {
            command.current_dir(cwd);
        }
        let mut child = command.spawn()?;
        let (output, input) = child.stdout.take().zip(child.stdin.take()).expect("both are piped");
        let group = child.id().and_then(|id| Pid::from_raw(id.try_into().ok()?));
        Ok((Self { child, group }, output, input))
    }

    /// Gives it `patience` to leave by itself, and a second more after SIGTERM. A status is one that it chose.
    pub async fn end(mut self, patience: Duration) -> Option<i32> {
        if let Ok(status) = timeout(patience, self.child.wait()).await {
            // A crash has no code, and is no success.
            return Some(status.ok()?.code().unwrap_or(1));
        }
        self.signal(Signal::TERM);
        let _ = timeout(Duration::from_secs(1), self.child.wait()).await;
        None
    }

    fn signal(&self, signal: Signal) {
        // It fails only if they have all gone.
        let _ = self.group.map(|group| kill_process_group(group, signal));
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        self.signal(Signal::KILL);
    }
}
