//! Caps on a tree of processes, for where no cgroup is ours to make.

use std::{fs, path::Path, time::Duration};

use super::MOST_TASKS;
use crate::{Reason, toolchain::entries};

const BETWEEN_LOOKS: Duration = Duration::from_millis(100);

/// Fails on a kernel that does not list a process's children.
pub fn check() -> Result<(), &'static str> {
    let is_listed = Path::new("/proc/thread-self/children").exists();
    is_listed.then_some(()).ok_or("it cannot cap memory on a kernel without CONFIG_PROC_CHILDREN")
}

/// Returns when the processes under `root` take more than they may.
pub async fn watch(root: u32, memory: u64) -> Reason {
    loop {
        tokio::time::sleep(BETWEEN_LOOKS).await;
        let (mut pending, mut tasks, mut bytes) = (vec![root], 0, 0);
        while let Some(pid) = pending.pop() {
            let process = Path::new("/proc").join(pid.to_string());
            let mut held = 0;
            for task in entries(&process.join("task")) {
                tasks += 1;
                // The first thread may have ended, and then shows no memory.
                held = if held == 0 { resident(&task) } else { held };
                let children = fs::read_to_string(task.join("children")).unwrap_or_default();
                pending.extend(children.split_whitespace().filter_map(|child| child.parse::<u32>().ok()));
            }
            bytes += held;
            if bytes > memory {
                return Reason::OutOfMemory;
            }
            if tasks >= MOST_TASKS {
                return Reason::TooManyProcesses;
            }
        }
    }
}

/// A process's memory that no file stands behind.
fn resident(task: &Path) -> u64 {
    let status = fs::read_to_string(task.join("status")).unwrap_or_default();
    let fields = status.lines().filter_map(|line| line.split_once(':'));
    let held = fields.filter(|(name, _)| ["RssAnon", "RssShmem", "VmSwap"].contains(name));
    held.filter_map(|(_, kib)| kib.trim().strip_suffix(" kB")?.parse::<u64>().ok()).sum::<u64>() << 10
}
