//! One scene on one driver: the child process that measures it, and the parent's call.

use std::io::Write;
use std::path::Path;
use std::process::Stdio;
use std::time::{Duration, Instant};

use bytemuck::{Pod, Zeroable};
use cranepipe_harness::{Gpu, Options};

use crate::Arguments;
use crate::drivers::child_process;
use crate::picture::Picture;
use crate::scenes::{Class, Scene, Size, Stage, prepare_start_up};

/// What a child writes before the pixels.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Header {
    milliseconds: f64,
    peak_mebibytes: f64,
    size: [u32; 2],
}

pub struct Measured {
    pub milliseconds: f64,
    pub peak_mebibytes: f64,
    pub picture: Picture,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Missing {
    Unsupported,
    Failed,
}

pub type Outcome = Result<Measured, Missing>;

/// The CPU time of all threads.
fn cpu_clock() -> Duration {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: the pointer is to a live `timespec`.
    unsafe { libc::clock_gettime(libc::CLOCK_PROCESS_CPUTIME_ID, &mut time) };
    Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
}

fn peak_mebibytes() -> f64 {
    let status = std::fs::read_to_string("/proc/self/status").expect("the system should be Linux");
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.trim_end_matches("kB").trim().parse().ok());
    peak.unwrap_or(f64::NAN) / 1024.0
}

fn time<T>(cpu_time: bool, work: impl FnOnce() -> T) -> (f64, T) {
    let (cpu_start, start) = (cpu_clock(), Instant::now());
    let result = work();
    let elapsed = if cpu_time { cpu_clock() - cpu_start } else { start.elapsed() };
    (elapsed.as_secs_f64() * 1e3, result)
}

/// The child's side. It writes nothing if the driver lacks what the scene needs.
pub fn serve(scene: &Scene, size: Size, arguments: &Arguments) {
    let options = Options { validate: arguments.validate, api_version: scene.api_version, ..Options::default() };
    if scene.class == Class::StartUp {
        prepare_start_up();
    }
    let (opening, gpu) = time(arguments.cpu_time, || Gpu::new(&options));
    let stage = Stage::new(&gpu, size);
    let (building, work) = time(arguments.cpu_time, || (scene.build)(&stage));
    let Some(mut work) = work else { return };
    let (first, ()) = time(arguments.cpu_time, &mut work.frame);
    let peak_mebibytes = peak_mebibytes();
    let picture = (work.picture)();

    let mut milliseconds = if scene.class == Class::StartUp { opening + building + first } else { first };
    let start = Instant::now();
    if scene.class != Class::StartUp && arguments.seconds > 0.0 {
        for _ in (0..).take_while(|&frame| frame < 3 || start.elapsed().as_secs_f64() < arguments.seconds) {
            milliseconds = milliseconds.min(time(arguments.cpu_time, &mut work.frame).0);
        }
    }
    let header = Header { milliseconds, peak_mebibytes, size: picture.size };
    std::io::stdout()
        .write_all(&[bytemuck::bytes_of(&header), &picture.rgba].concat())
        .expect("the parent should listen");
}

/// The parent's side. A process starts only once, so start-up takes the best of several.
pub fn request(
    manifest: &Path,
    environment: &[(&str, &str)],
    scene: &Scene,
    size: Size,
    seconds: f64,
    arguments: &Arguments,
) -> Outcome {
    let mut child = child_process(manifest);
    child.envs(environment.iter().copied()).stderr(Stdio::inherit());
    child.args(["--child", scene.name, "--sizes", &size.to_string(), "--seconds", &seconds.to_string()]);
    child.args(arguments.cpu_time.then_some("--cpu-time")).args(arguments.validate.then_some("--validate"));
    let mut run = || {
        let output = child.output().ok().filter(|output| output.status.success()).ok_or(Missing::Failed)?;
        let (header, rgba) = output.stdout.split_at_checked(size_of::<Header>()).ok_or(Missing::Unsupported)?;
        let Header { milliseconds, peak_mebibytes, size } = bytemuck::pod_read_unaligned(header);
        Ok(Measured { milliseconds, peak_mebibytes, picture: Picture { size, rgba: rgba.into() } })
    };
    let mut best = run()?;
    if scene.class == Class::StartUp && seconds > 0.0 {
        for _ in 0..4 {
            best.milliseconds = best.milliseconds.min(run()?.milliseconds);
        }
    }
    Ok(best)
}
