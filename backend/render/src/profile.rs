//! `CRANEPIPE_DEBUG=profile`: where the time goes, by pass, draw and stage.

use std::fmt::Write;
use std::time::{Duration, Instant};

use rustc_hash::FxHashMap;

/// How many of a pass's draws are listed.
const SLOWEST_DRAWS: usize = 8;
const STAGE_NAMES: [&str; 7] = ["vertices", "set-up", "raster", "inputs", "shader", "merge", "load/store"];

#[derive(Clone, Copy)]
pub enum Stage {
    /// Assembly, and all shaders before the rasterizer.
    Vertices,
    /// Clipping, culling and binning.
    SetUp,
    /// Coverage, and the early tests.
    Raster,
    /// Making batches, and interpolating.
    Inputs,
    /// The fragment shader, with its sampling.
    Shader,
    /// The late tests, and blending.
    Merge,
    /// Moving attachments into tiles and out of them.
    LoadStore,
}

type Times = [Duration; STAGE_NAMES.len()];

/// Times by the number of a draw in its pass. Work for no single draw has `None`.
#[derive(Default)]
pub struct Profile(FxHashMap<Option<usize>, Times>);

/// One thread's times. It does nothing unless it is started.
#[derive(Default)]
pub struct Stopwatch {
    last_lap: Option<Instant>,
    profile: Profile,
}

impl Stopwatch {
    pub fn start(&mut self) {
        self.last_lap = Some(Instant::now());
    }

    /// Charges the time since the last lap.
    #[inline(always)]
    pub fn lap(&mut self, draw: Option<usize>, stage: Stage) {
        if let Some(last_lap) = self.last_lap {
            self.charge(last_lap, draw, stage);
        }
    }

    #[cold]
    fn charge(&mut self, last_lap: Instant, draw: Option<usize>, stage: Stage) {
        let now = *self.last_lap.insert(Instant::now());
        self.profile.0.entry(draw).or_default()[stage as usize] += now - last_lap;
    }

    pub fn stop(&mut self, into: &mut Profile) {
        self.last_lap = None;
        self.profile.0.drain().for_each(|(draw, times)| add(into.0.entry(draw).or_default(), &times));
    }
}

fn add(sums: &mut Times, times: &Times) {
    sums.iter_mut().zip(times).for_each(|(sum, &time)| *sum += time);
}

impl Profile {
    /// The sums over all threads: first of the whole pass, and then of its slowest draws.
    pub fn table(&self) -> String {
        let mut all = Times::default();
        self.0.values().for_each(|times| add(&mut all, times));
        let mut draws = Vec::from_iter(self.0.iter().filter_map(|(&draw, &times)| Some((draw?, times))));
        draws.sort_by_key(|(_, times)| std::cmp::Reverse(times.iter().sum::<Duration>()));
        let draws = draws.into_iter().take(SLOWEST_DRAWS).map(|(draw, times)| (format!("draw {draw}"), times));
        let mut text = format!("  {:12}{}", "ms", STAGE_NAMES.map(|name| format!("{name:>11}")).concat());
        for (name, times) in std::iter::once(("all".to_owned(), all)).chain(draws) {
            let cells = times.map(|time| format!("{:11.3}", time.as_secs_f64() * 1e3)).concat();
            let _ = write!(text, "\n  {name:12}{cells}");
        }
        text
    }
}
