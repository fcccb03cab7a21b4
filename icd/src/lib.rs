//! The Vulkan entry points of cranepipe.
