//! Runs generic SIMD code at the level that the host and the user allow.

#[cfg(target_arch = "aarch64")]
use fearless_simd::Neon as Baseline;
#[cfg(target_arch = "x86_64")]
use fearless_simd::{Avx2, Avx512, Sse2 as Baseline};
use fearless_simd::{Level, Simd};

/// Proof that the host has an instruction set. All of them give the same bits.
#[derive(Clone, Copy, Debug)]
pub enum Cpu {
    #[cfg(target_arch = "x86_64")]
    Avx512(Avx512),
    #[cfg(target_arch = "x86_64")]
    Avx2(Avx2),
    Baseline(Baseline),
}

impl Cpu {
    /// What every CPU of this architecture has.
    // SAFETY: the architecture requires it.
    pub const BASELINE: Cpu = Cpu::Baseline(unsafe { Baseline::assume_supported() });

    /// The widest level of the host whose vectors have at most `ceiling` bits.
    pub fn new(ceiling: u32) -> Cpu {
        Cpu::within(Level::new(), ceiling)
    }

    /// The level at which generic code is running.
    #[inline(always)]
    pub fn of<S: Simd>(simd: S) -> Cpu {
        Cpu::within(simd.level(), u32::MAX)
    }

    /// Every level of the host, from the narrowest.
    pub fn all() -> impl Iterator<Item = Cpu> {
        [128, 256, 512].into_iter().filter_map(|bits| Some(Cpu::new(bits)).filter(|cpu| cpu.bits() == bits))
    }

    /// The width of a vector register.
    #[inline(always)]
    pub fn bits(self) -> u32 {
        match self {
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx512(_) => 512,
            #[cfg(target_arch = "x86_64")]
            Cpu::Avx2(_) => 256,
            Cpu::Baseline(_) => 128,
        }
    }

    #[inline(always)]
    #[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
    fn within(level: Level, ceiling: u32) -> Cpu {
        #[cfg(target_arch = "x86_64")]
        match (level.as_avx512(), level.as_avx2()) {
            (Some(simd), _) if ceiling >= 512 => return Cpu::Avx512(simd),
            (_, Some(simd)) if ceiling >= 256 => return Cpu::Avx2(simd),
            _ => {}
        }
        Cpu::BASELINE
    }
}

/// `dispatch!(cpu, simd => body)` compiles `body` once for each level, and runs the one for `cpu`.
///
/// Only code that is inlined into `body` gets the level's instructions. So mark functions *and closures* that take
/// vectors `#[inline(always)]`, and use [`each!`](crate::each) instead of `array::map` and `array::from_fn`.
///
/// With `, else other` after it, the baseline is not compiled, and runs `other`.
#[macro_export]
macro_rules! dispatch {
    ($cpu:expr, $simd:pat => $body:expr $(, else $other:expr)?) => {
        match $cpu {
            #[cfg(target_arch = "x86_64")]
            $crate::Cpu::Avx512(token) => $crate::dispatch!(@at Avx512, at_512, token, $simd => $body),
            #[cfg(target_arch = "x86_64")]
            $crate::Cpu::Avx2(token) => $crate::dispatch!(@at Avx2, at_256, token, $simd => $body),
            #[cfg(target_arch = "x86_64")]
            $crate::Cpu::Baseline(_token) => $crate::dispatch!(@at Sse2, at_128, _token, $simd => $body $(, $other)?),
            #[cfg(target_arch = "aarch64")]
            $crate::Cpu::Baseline(_token) => $crate::dispatch!(@at Neon, at_128, _token, $simd => $body $(, $other)?),
        }
    };
    (@at $level:ident, $name:ident, $token:ident, $simd:pat => $body:expr, $other:expr) => {
        $other
    };
    (@at $level:ident, $name:ident, $token:ident, $simd:pat => $body:expr) => {{
        // With a function of its own, each use is named for profiles and the linker, and is compiled with its own module.
        fearless_simd::kernel!(
            #[inline(always)]
            fn $name(_token: $level, body: impl FnOnce()) { body() }
        );
        let ($simd, mut result) = ($token, None);
        $name($token, #[inline(always)] || result = Some($crate::simd::call(#[inline(always)] || $body)));
        result.unwrap()
    }};
}

/// `each!(i in 4 => body)` is `[body; 4]` with `i` from 0 to 3, written out. The count is 2, 3 or 4.
#[macro_export]
macro_rules! each {
    ($index:ident in 2 => $body:expr) => { $crate::each!(@at $index, $body, 0 1) };
    ($index:ident in 3 => $body:expr) => { $crate::each!(@at $index, $body, 0 1 2) };
    ($index:ident in 4 => $body:expr) => { $crate::each!(@at $index, $body, 0 1 2 3) };
    (@at $index:ident, $body:expr, $($value:literal)*) => { [$({ let $index: usize = $value; $body }),*] };
}

/// `entry!(cpu, [abi] |simd, a: A| body)` is a pointer to `body` as an unsafe function of `a`, compiled for `cpu`.
/// With `else other`, the baseline is not compiled, and takes `other`.
macro_rules! entry {
    ($cpu:expr, [$abi:literal] |$simd:ident $(, $argument:ident: $type:ty)*| $body:block $(else $other:expr)?) => {
        match $cpu {
            #[cfg(target_arch = "x86_64")]
            $crate::Cpu::Avx512(_) => entry!(@at Avx512, at_512, $abi, $simd, ($($argument: $type),*), $body),
            #[cfg(target_arch = "x86_64")]
            $crate::Cpu::Avx2(_) => entry!(@at Avx2, at_256, $abi, $simd, ($($argument: $type),*), $body),
            #[cfg(target_arch = "x86_64")]
            $crate::Cpu::Baseline(_) => entry!(@at Sse2, at_128, $abi, $simd, ($($argument: $type),*), $body $(, $other)?),
            #[cfg(target_arch = "aarch64")]
            $crate::Cpu::Baseline(_) => entry!(@at Neon, at_128, $abi, $simd, ($($argument: $type),*), $body $(, $other)?),
        }
    };
    (@at $level:ident, $name:ident, $abi:literal, $simd:ident, ($($argument:ident: $type:ty),*), $body:block, $other:expr) => {
        $other
    };
    (@at $level:ident, $name:ident, $abi:literal, $simd:ident, ($($argument:ident: $type:ty),*), $body:block) => {{
        unsafe extern $abi fn entry($($argument: $type),*) {
            fearless_simd::kernel!(
                #[inline(always)]
                fn $name($simd: $level $(, $argument: $type)*) { $body }
            );
            // SAFETY: only a `Cpu` of this level hands out the function.
            $name(unsafe { fearless_simd::$level::assume_supported() } $(, $argument)*)
        }
        entry as unsafe extern $abi fn($($type),*)
    }};
}
pub(crate) use entry;
