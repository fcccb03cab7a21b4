//! The table and the chart.

use std::fmt::Write;
use std::process::ExitCode;

use crate::drivers::Driver;
use crate::measure::{Measured, Missing, Outcome};
use crate::scenes::{Class, Scene, Size};

pub struct Row {
    pub scene: &'static Scene,
    pub size: Size,
    pub outcomes: Vec<(Driver, Outcome)>,
    /// Whether cranepipe drew the same bits with other settings.
    pub reproducible: Option<bool>,
}

impl Row {
    fn measured(&self, wanted: Driver) -> Option<&Measured> {
        self.outcomes.iter().find(|(driver, _)| *driver == wanted)?.1.as_ref().ok()
    }

    /// How many times faster cranepipe is than the better peer.
    fn ratio(&self) -> Option<f64> {
        let peers = [Driver::Lavapipe, Driver::Swiftshader].into_iter().filter_map(|peer| self.measured(peer));
        Some(peers.map(|peer| peer.milliseconds).reduce(f64::min)? / self.measured(Driver::Cranepipe)?.milliseconds)
    }
}

pub struct Report {
    ratios: Vec<(String, Class, f64)>,
    /// Printed after the table.
    pub notes: Vec<String>,
    faults: Vec<String>,
}

impl Report {
    pub fn start(drivers: Vec<Driver>, cpu_time: bool) -> Report {
        let cpus = std::thread::available_parallelism().map_or(1, usize::from);
        println!(
            "Milliseconds of {} time for the best frame, on {cpus} CPUs.\n",
            if cpu_time { "CPU" } else { "wall" }
        );
        let names: String = drivers.iter().map(|driver| format!(" {driver:>11} |")).collect();
        println!("| {:22} |{names}  ratio | unlike lavapipe | same bits |", "scene");
        println!("|{:-<24}|{}-------:|----------------:|-----------|", "", "------------:|".repeat(drivers.len()));
        Report { ratios: Vec::new(), notes: Vec::new(), faults: Vec::new() }
    }

    pub fn add(&mut self, row: &Row) {
        let scene = row.scene;
        let name = if row.size == Size::Medium { scene.name.into() } else { format!("{} {}", scene.name, row.size) };
        print!("| {name:22} |");
        for (driver, outcome) in &row.outcomes {
            match outcome {
                Ok(measured) => print!(" {:11.3} |", measured.milliseconds),
                Err(Missing::Unsupported) => print!(" unsupported |"),
                Err(Missing::Failed) => print!("      FAILED |"),
            }
            match (outcome, driver, scene.class) {
                (Err(Missing::Failed), Driver::Cranepipe, _) => self.faults.push(format!("{name} failed")),
                (Ok(measured), _, Class::StartUp) => {
                    self.notes.push(format!("Peak memory after {name}, {driver}: {:.1} MiB", measured.peak_mebibytes));
                }
                _ => {}
            }
        }
        let ours = row
            .outcomes
            .iter()
            .find(|(driver, _)| *driver != Driver::Lavapipe)
            .and_then(|(_, ours)| ours.as_ref().ok());
        let unlike = ours.zip(row.measured(Driver::Lavapipe)).map(|(a, b)| a.picture.percent_unlike(&b.picture));
        let cell = |value: Option<f64>, unit| value.map_or(String::new(), |value| format!("{value:.2}{unit}"));
        let same = row.reproducible.map_or("", |same| if same { "yes" } else { "NO" });
        println!(" {:>6} | {:>15} | {same:9} |", cell(row.ratio(), "x"), cell(unlike, "%"));

        if row.measured(Driver::Cranepipe).is_some() && unlike.is_some_and(|unlike| unlike > scene.tolerance) {
            self.faults.push(format!("{name} is unlike lavapipe's in more than {}% of its pixels", scene.tolerance));
        }
        if row.reproducible == Some(false) {
            self.faults.push(format!("{name} changes with the thread count or the width"));
        }
        self.ratios.extend(row.ratio().map(|ratio| (name, scene.class, ratio)));
    }

    /// One bar for each ratio, on a logarithmic scale.
    pub fn chart(&self) -> String {
        let x = |ratio: f64| 240.0 + 100.0 * ratio.log2().clamp(-1.0, 5.0);
        let height = 20 * self.ratios.len() + 30;
        let mut svg = format!(
            "<svg xmlns='http://www.w3.org/2000/svg' width='800' height='{height}' font-family='sans-serif' font-size='12'>\n\
             <rect width='100%' height='100%' fill='white'/>\n"
        );
        for mark in [1.0, 2.0, 4.0, 8.0, 16.0] {
            let x = x(mark);
            let _ =
                writeln!(svg, "<path d='M{x} 20V{height}' stroke='#ccc'/><text x='{}' y='14'>{mark}x</text>", x - 6.0);
        }
        for (index, (name, _, ratio)) in self.ratios.iter().enumerate() {
            let (y, end) = (20 * index + 34, x(*ratio));
            let _ = writeln!(
                svg,
                "<text x='8' y='{0}'>{name}</text><path d='M240 {y}H{end:.0}' stroke='#2a7ab0' stroke-width='14'/>\
                 <text x='{1:.0}' y='{0}'>{ratio:.2}</text>",
                y + 4,
                end.max(240.0) + 4.0
            );
        }
        svg + "</svg>\n"
    }

    pub fn finish(self) -> ExitCode {
        println!();
        let steady = Vec::from_iter(self.ratios.iter().filter(|(_, class, _)| *class == Class::Steady));
        if let Some((name, _, worst)) = steady.iter().min_by(|a, b| a.2.total_cmp(&b.2)) {
            let mean = (steady.iter().map(|(_, _, ratio)| ratio.ln()).sum::<f64>() / steady.len() as f64).exp();
            println!("Geometric mean of {} steady scenes: {mean:.2}x. The worst is {name}: {worst:.2}x.", steady.len());
        }
        self.notes.iter().for_each(|note| println!("{note}"));
        self.faults.iter().for_each(|fault| eprintln!("FAULT: {fault}"));
        if self.faults.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE }
    }
}
