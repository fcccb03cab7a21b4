//! Headless rendering on the CPU.
