//! The settings that users choose through the environment.

use std::num::NonZero;
use std::time::Duration;

bitflags::bitflags! {
    /// What the device reports on standard error.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Debug: u8 {
        /// The IR after each pass that changed it.
        const PASSES = 1;
        /// The time of each pass.
        const TIME = 2;
        /// The IR that reaches the back end.
        const IR = 4;
        const CLIF = 8;
        const ASM = 16;
        /// Where the time of each render pass and dispatch goes.
        const PROFILE = 32;
        /// Names generated code for `perf`.
        const PERF = 64;
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    /// The threads that execute a queue's commands.
    pub threads: NonZero<usize>,
    /// A ceiling on the width of vectors: 128, 256 or 512.
    pub simd_bits: u32,
    /// The CPU time that one call of a shader may take.
    pub timeout: Option<Duration>,
    /// Samplers may be anisotropic. Without that, shaders turn gradients into levels themselves, which is faster.
    pub anisotropy: bool,
    pub debug: Debug,
}

const MAX_THREADS: usize = 1024;

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            threads: std::thread::available_parallelism().unwrap_or(NonZero::<usize>::MIN),
            simd_bits: 512,
            timeout: Some(Duration::from_secs(30)),
            anisotropy: true,
            debug: Debug::empty(),
        }
    }
}

impl Settings {
    /// The defaults, changed by the `CRANEPIPE_*` variables. A bad value is named on standard error, and ignored.
    pub fn from_env() -> Settings {
        let (settings, complaints) =
            Settings::parse(|name| std::env::var_os(name).map(|value| value.to_string_lossy().into_owned()));
        for complaint in complaints {
            eprintln!("cranepipe: {complaint}");
        }
        settings
    }

    fn parse(variable: impl Fn(&str) -> Option<String>) -> (Settings, Vec<String>) {
        type Setter = fn(&mut Settings, &str) -> Option<()>;
        let table: [(&str, &str, Setter); 4] = [
            ("CRANEPIPE_THREADS", "a number from 1 to 1024", |settings, text| {
                settings.threads = text.parse().ok().filter(|count: &NonZero<usize>| count.get() <= MAX_THREADS)?;
                Some(())
            }),
            ("CRANEPIPE_SIMD", "128, 256 or 512", |settings, text| {
                settings.simd_bits = text.parse().ok().filter(|bits| [128, 256, 512].contains(bits))?;
                Some(())
            }),
            ("CRANEPIPE_TIMEOUT", "a number of seconds, or 0 for none", |settings, text| {
                let timeout = Duration::try_from_secs_f64(text.parse().ok()?).ok()?;
                settings.timeout = Some(timeout).filter(|timeout| !timeout.is_zero());
                Some(())
            }),
            ("CRANEPIPE_DEBUG", "a list of passes, time, ir, clif, asm, profile and perf", |settings, text| {
                let names = text.split([',', ' ']).filter(|name| !name.is_empty());
                settings.debug = names.map(|name| Debug::from_name(&name.to_uppercase())).collect::<Option<_>>()?;
                Some(())
            }),
        ];
        let mut settings = Settings::default();
        let mut complaints = Vec::new();
        for (name, expected, set) in table {
            if let Some(text) = variable(name).filter(|text| !text.trim().is_empty())
                && set(&mut settings, text.trim()).is_none()
            {
                complaints.push(format!("ignoring {name}={text:?}: expected {expected}"));
            }
        }
        (settings, complaints)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(name: &str, value: &str) -> (Settings, Vec<String>) {
        Settings::parse(|asked| (asked == name).then(|| value.to_owned()))
    }

    #[test]
    fn good_values_are_taken() {
        assert_eq!(parse("CRANEPIPE_THREADS", " 5\r").0.threads.get(), 5);
        assert_eq!(parse("CRANEPIPE_SIMD", "256").0.simd_bits, 256);
        assert_eq!(parse("CRANEPIPE_TIMEOUT", "0").0.timeout, None);
        assert_eq!(parse("CRANEPIPE_TIMEOUT", "1.5").0.timeout, Some(Duration::from_millis(1500)));
        assert_eq!(parse("CRANEPIPE_DEBUG", "ir, ASM").0.debug, Debug::IR | Debug::ASM);
    }

    #[test]
    fn bad_values_are_named_and_ignored() {
        for (name, value) in [
            ("CRANEPIPE_THREADS", "0"),
            ("CRANEPIPE_THREADS", "99999"),
            ("CRANEPIPE_SIMD", "avx2"),
            ("CRANEPIPE_TIMEOUT", "-1"),
            ("CRANEPIPE_DEBUG", "ir,all"),
        ] {
            let (settings, complaints) = parse(name, value);
            assert_eq!(settings, Settings::default());
            assert!(complaints[0].contains(name) && complaints[0].contains(value), "{complaints:?}");
        }
    }
}
