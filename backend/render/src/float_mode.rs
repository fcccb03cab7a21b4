//! The floating-point mode that the driver runs in. A caller's may be anything, and a new thread inherits its maker's.

/// Rounds to nearest, and masks all exceptions.
const DEFAULT: u32 = 0x1f80;
const STICKY_FLAGS: u32 = 0x3f;
const FLUSH_SUBNORMALS: u32 = 0x8040;

#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
fn set(mode: u32) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: it sets a valid mode.
    unsafe {
        std::arch::asm!("ldmxcsr [{}]", in(reg) &mode, options(nostack, readonly));
    }
}

/// Gives a caller's thread the default mode until it is dropped.
pub struct DefaultFloatMode {
    callers: Option<u32>,
}

impl DefaultFloatMode {
    #[inline]
    pub fn enter() -> DefaultFloatMode {
        let mut mode = DEFAULT;
        #[cfg(target_arch = "x86_64")]
        // SAFETY: it only writes to `mode`.
        unsafe {
            std::arch::asm!("stmxcsr [{}]", in(reg) &mut mode, options(nostack, preserves_flags));
        }
        let callers = Some(mode).filter(|mode| mode & !STICKY_FLAGS != DEFAULT);
        callers.iter().for_each(|_| set_default());
        DefaultFloatMode { callers }
    }
}

impl Drop for DefaultFloatMode {
    #[inline]
    fn drop(&mut self) {
        self.callers.into_iter().for_each(set);
    }
}

pub fn set_default() {
    set(DEFAULT);
}

/// Subnormal numbers count as zero, as Vulkan allows. They would cost some CPUs a hundred cycles each.
pub fn set_for_shaders() {
    set(DEFAULT | FLUSH_SUBNORMALS);
}
