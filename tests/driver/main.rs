//! The driver as programs see it: through the system's loader, and under the validation layer.
//!
//! Expected values are closed forms. To check them against another driver, name its manifest in
//! `CRANEPIPE_TEST_MANIFEST`.

#![expect(clippy::undocumented_unsafe_blocks, reason = "each is a Vulkan call on handles that the `Gpu` keeps alive")]

mod attachments;
mod bad_input;
mod bounds;
mod common;
mod compute;
mod determinism;
mod extensions;
mod features_page;
mod hangs;
mod host;
mod lines;
mod loader;
mod newer_versions;
mod out_of_memory;
mod overdraw;
mod primitives;
mod programs;
mod sharing;
mod stages;
mod synchronization;
mod textures;
mod transfers;
mod ycbcr;
