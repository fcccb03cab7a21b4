//! The floating-point mode of the driver's threads. A new thread inherits its maker's, which may be anything.

/// Rounds to nearest, and masks all exceptions.
const DEFAULT: u32 = 0x1f80;
const FLUSH_SUBNORMALS: u32 = 0x8040;

#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn set(mode: u32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it sets a valid mode, on a thread of the driver's own.
    unsafe {
        std::arch::asm!("ldmxcsr [{}]", in(reg) &mode, options(nostack, readonly));
    }
}

pub fn set_default() {
    set(DEFAULT);
}

/// Subnormal numbers count as zero, as Vulkan allows. They would cost some CPUs a hundred cycles each.
pub fn set_for_shaders() {
    set(DEFAULT | FLUSH_SUBNORMALS);
}
