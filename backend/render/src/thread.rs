//! Starts the driver's threads so that they do not disturb the host program.

use std::io;
use std::mem::MaybeUninit;
use std::thread::Builder;

use crate::{Error, reserve};

/// The C library aborts if it finds no memory for a new thread's own variables.
const ROOM_BESIDE_STACK: usize = 4 << 20;

/// Faults, sandboxes and profilers mean the very thread that they signal.
const OWN_SIGNALS: [libc::c_int; 8] = {
    use libc::*;
    [SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS, SIGPROF]
};

/// Has `spawn` start a thread that takes none of the signals which are sent to the process.
pub fn start<T>(name: &str, stack_bytes: usize, spawn: impl FnOnce(Builder) -> io::Result<T>) -> Result<T, Error> {
    reserve::make_room(stack_bytes + ROOM_BESIDE_STACK)?;
    let builder = Builder::new().name(name.to_owned()).stack_size(stack_bytes);
    let (mut blocked, mut callers) = (MaybeUninit::uninit(), MaybeUninit::uninit());
    // SAFETY: each set is filled before it is read.
    unsafe {
        libc::sigfillset(blocked.as_mut_ptr());
        OWN_SIGNALS.into_iter().for_each(|signal| _ = libc::sigdelset(blocked.as_mut_ptr(), signal));
        libc::pthread_sigmask(libc::SIG_BLOCK, blocked.as_ptr(), callers.as_mut_ptr());
    }
    let thread = spawn(builder);
    // SAFETY: the call above filled the set.
    unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, callers.as_ptr(), std::ptr::null_mut()) };
    thread.map_err(|_| Error::OutOfHostMemory)
}
