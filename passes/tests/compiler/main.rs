//! The tests of the passes, in one program.

mod generated;
