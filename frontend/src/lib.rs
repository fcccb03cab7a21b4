//! Translates SPIR-V into cranepipe's IR.
#![allow(dead_code)]

mod error;
mod module;
mod reader;
mod translator;

pub use error::{Cause, Error, Limit, Place};
pub use module::{EntryPoint, Module, Options};
