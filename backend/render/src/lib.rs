//! The cranepipe device: pipelines, command execution and the thread pool.
