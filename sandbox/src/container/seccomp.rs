//! The system calls that bubblewrap's containers may not make. An OCI engine brings its own list.

use std::collections::BTreeMap;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

const REFUSED: [libc::c_long; 11] = [
    // The user's keyring is in no namespace of ours.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    // These hold memory that belongs to no process, where the watchdog would not see it.
    libc::SYS_memfd_create,
    libc::SYS_msgget,
    libc::SYS_shmget,
    // No server needs these, and kernels have often been broken into through them.
    libc::SYS_bpf,
    libc::SYS_io_uring_setup,
    libc::SYS_perf_event_open,
    libc::SYS_ptrace,
    libc::SYS_userfaultfd,
];

/// On x86-64, each call has a second number with this bit set.
const X32: libc::c_long = 0x4000_0000;

/// The compiled filter, as bubblewrap reads it.
pub fn filter() -> Result<Vec<u8>, String> {
    let program = compile().map_err(|error| format!("there is no system call filter for this machine: {error}"))?;
    let bytes = |step: &seccompiler::sock_filter| {
        [&step.code.to_ne_bytes()[..], &[step.jt, step.jf], &step.k.to_ne_bytes()].concat()
    };
    Ok(program.iter().flat_map(bytes).collect())
}

fn compile() -> Result<BpfProgram, BackendError> {
    // A virtual machine's sockets to its host pass by network namespaces.
    let vsock = SeccompCondition::new(0, SeccompCmpArgLen::Dword, SeccompCmpOp::Eq, libc::AF_VSOCK as u64)?;
    let rules = REFUSED.map(|call| (call, Vec::new())).into_iter();
    let rules = rules.chain([(libc::SYS_socket, vec![SeccompRule::new(vec![vsock])?])]);
    let rules: BTreeMap<_, _> = rules.flat_map(|(call, when)| [(call | X32, when.clone()), (call, when)]).collect();
    let refusal = SeccompAction::Errno(libc::ENOSYS as u32);
    SeccompFilter::new(rules, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?.try_into()
}
