//! What the compiler is tested against: a plain interpreter of the IR in all its forms, and a seeded generator of
//! programs. The driver uses neither.

#![forbid(unsafe_code)]

mod generator;
mod interpreter;
mod memory;

pub use generator::{Features, Program};
pub use interpreter::{Machine, evaluate, texel};

/// Whether the tests run under `tests/run --long`.
pub fn is_long_run() -> bool {
    std::env::var_os("CRANEPIPE_TEST_LONG").is_some()
}

/// The seeds that a test tries: the first `count`, a hundred times as many in a long run, or the range that
/// `CRANEPIPE_TEST_SEEDS` names, such as `0..100000`.
pub fn seeds(count: u64) -> std::ops::Range<u64> {
    let count = if is_long_run() { count * 100 } else { count };
    let Ok(range) = std::env::var("CRANEPIPE_TEST_SEEDS") else { return 0..count };
    let parsed = range.split_once("..").and_then(|(start, end)| Some(start.parse().ok()?..end.parse().ok()?));
    parsed.expect("CRANEPIPE_TEST_SEEDS is a range such as 0..1000")
}
