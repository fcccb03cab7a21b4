//! Turns a lack of host memory into an error, where Rust would abort the process.
//!
//! A reserve of untouched memory is set aside. An allocation that fails gets pieces of it, so the call at hand can end.
//! Whatever would go on allocating then fails its [`check`], until the reserve can be filled again.

use std::alloc::{GlobalAlloc, Layout, System};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::Error;

const PIECES: usize = 8;
const PIECE: Layout = Layout::new::<[u8; 16 << 20]>();

struct Piece(NonNull<u8>);

// SAFETY: it owns its memory, which is never touched.
unsafe impl Send for Piece {}

impl Drop for Piece {
    fn drop(&mut self) {
        // SAFETY: `refill` allocated it in this way.
        unsafe { System.dealloc(self.0.as_ptr(), PIECE) }
    }
}

type Pieces = [Option<Piece>; PIECES];

/// The standard mutex never allocates.
static RESERVE: Mutex<Pieces> = Mutex::new([const { None }; PIECES]);
/// It stays zero in a program that keeps no reserve.
static MISSING: AtomicUsize = AtomicUsize::new(0);

fn lock() -> MutexGuard<'static, Pieces> {
    RESERVE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Returns how many pieces are still missing.
fn refill(pieces: &mut Pieces) -> usize {
    for piece in pieces.iter_mut().filter(|piece| piece.is_none()) {
        // SAFETY: the size is not zero.
        *piece = NonNull::new(unsafe { System.alloc(PIECE) }).map(Piece);
    }
    let missing = pieces.iter().filter(|piece| piece.is_none()).count();
    MISSING.store(missing, Ordering::Relaxed);
    missing
}

/// Gives up pieces until `attempt` succeeds. If it never does, they are taken back.
#[cold]
fn retry<T>(mut attempt: impl FnMut() -> Option<T>) -> Option<T> {
    let (mut pieces, mut gave) = (lock(), false);
    while pieces.iter_mut().find_map(Option::take).is_some() {
        gave = true;
        MISSING.fetch_add(1, Ordering::Relaxed);
        if let Some(result) = attempt() {
            return Some(result);
        }
    }
    if gave {
        refill(&mut pieces);
    }
    None
}

fn allow_missing(allowed: usize) -> Result<(), Error> {
    if MISSING.load(Ordering::Relaxed) <= allowed || refill(&mut lock()) <= allowed {
        return Ok(());
    }
    Err(Error::OutOfHostMemory)
}

/// Sets the reserve aside. It is of use only where [`Allocator`] is the global one.
pub fn keep() -> Result<(), Error> {
    refill(&mut lock());
    check()
}

/// Fails while the reserve is in use.
#[inline]
pub fn check() -> Result<(), Error> {
    allow_missing(0)
}

/// Fails once half of the reserve is used. Work that was submitted may take that much.
#[inline]
pub(crate) fn check_for_work() -> Result<(), Error> {
    allow_missing(PIECES / 2)
}

/// Makes sure that the C library can map this many bytes, since its allocations do not pass through [`Allocator`].
pub(crate) fn make_room(bytes: usize) -> Result<(), Error> {
    let map = || memmap2::MmapMut::map_anon(bytes).ok();
    map().or_else(|| retry(map)).map(drop).ok_or(Error::OutOfHostMemory)
}

/// The system's allocator, backed by the reserve.
pub struct Allocator;

#[inline]
fn backed(allocate: impl Fn() -> *mut u8) -> *mut u8 {
    let attempt = || NonNull::new(allocate());
    attempt().or_else(|| retry(attempt)).map_or(std::ptr::null_mut(), NonNull::as_ptr)
}

// SAFETY: each method hands its arguments to the system's allocator, and repeats that only after it has failed, which
// changes nothing.
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: passed on to the caller.
        backed(|| unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: passed on to the caller.
        backed(|| unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn realloc(&self, old: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        // SAFETY: passed on to the caller.
        backed(|| unsafe { System.realloc(old, layout, size) })
    }

    unsafe fn dealloc(&self, old: *mut u8, layout: Layout) {
        // SAFETY: passed on to the caller.
        unsafe { System.dealloc(old, layout) }
    }
}
