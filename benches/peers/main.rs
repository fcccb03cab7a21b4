//! Times cranepipe, lavapipe and SwiftShader on the same scenes through the Vulkan loader, and compares their pictures.
//!
//! Each measurement runs in a child process of its own. `scenes.rs` has the table of scenes.

mod assets;
mod command;
mod drivers;
mod measure;
mod picture;
mod report;
mod scaling;
mod scenes;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::drivers::Driver;
use crate::report::{Report, Row};
use crate::scenes::{SCENES, Scene, Size};

#[derive(Parser)]
#[command(name = "cargo bench --")]
struct Arguments {
    /// Runs only the scenes whose names contain one of these.
    scenes: Vec<String>,
    #[arg(long, value_delimiter = ',', default_value = "cranepipe,lavapipe,swiftshader")]
    drivers: Vec<Driver>,
    #[arg(long, value_delimiter = ',', default_value = "medium")]
    sizes: Vec<Size>,
    /// How long each driver repeats each scene. The best frame counts.
    #[arg(long, default_value_t = 0.4)]
    seconds: f64,
    /// How often the drivers take turns on each scene, so that a slow spell of the machine does not fall on one alone.
    #[arg(long, default_value_t = 1)]
    rounds: u32,
    /// Counts the CPU time of all threads instead of the time on the clock, which a busy machine disturbs more.
    #[arg(long)]
    cpu_time: bool,
    /// Skips the check that cranepipe's pictures are the same for every thread count and width.
    #[arg(long)]
    quick: bool,
    /// Runs under the Khronos validation layer.
    #[arg(long)]
    validate: bool,
    /// Writes the pictures into this folder.
    #[arg(long, value_name = "FOLDER")]
    pictures: Option<PathBuf>,
    /// Writes the ratios as a bar chart.
    #[arg(long, value_name = "FILE.svg")]
    chart: Option<PathBuf>,
    /// Instead of comparing drivers, shows how cranepipe's time changes with threads, objects and pixels.
    #[arg(long)]
    scaling: bool,
    /// Lists the scenes.
    #[arg(long)]
    list: bool,
    /// Measures one scene on the loader's first device, and writes the result to standard output.
    #[arg(long, hide = true)]
    child: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

/// With the measured run, these cover 1, 2 and 5 threads and each width.
const VARIANTS: [[(&str, &str); 2]; 3] = [
    [("CRANEPIPE_THREADS", "1"), ("CRANEPIPE_SIMD", "512")],
    [("CRANEPIPE_THREADS", "2"), ("CRANEPIPE_SIMD", "128")],
    [("CRANEPIPE_THREADS", "5"), ("CRANEPIPE_SIMD", "256")],
];

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    if arguments.child {
        let scene = SCENES.iter().find(|scene| scene.name == arguments.scenes[0]).expect("a scene's whole name");
        measure::serve(scene, arguments.sizes[0], &arguments);
        return ExitCode::SUCCESS;
    }
    let wanted = |scene: &&Scene| arguments.scenes.iter().any(|part| scene.name.contains(part));
    let scenes = Vec::from_iter(SCENES.iter().filter(|scene| arguments.scenes.is_empty() || wanted(scene)));
    if arguments.list {
        scenes.iter().for_each(|scene| println!("{:16} {}", scene.name, scene.about));
        return ExitCode::SUCCESS;
    }
    if scenes.is_empty() {
        eprintln!("no scene matches; see --list");
        return ExitCode::FAILURE;
    }

    if arguments.scaling {
        return scaling::report(&scenes, &arguments);
    }

    let drivers = Vec::from_iter(arguments.drivers.iter().filter_map(|&driver| Some((driver, driver.manifest()?))));
    let mut report = Report::start(drivers.iter().map(|&(driver, _)| driver).collect(), arguments.cpu_time);
    for (&size, &scene) in arguments.sizes.iter().flat_map(|size| scenes.iter().map(move |scene| (size, scene))) {
        let mut row = Row { scene, size, outcomes: Vec::new(), reproducible: None };
        for (driver, manifest) in &drivers {
            let outcome = measure::request(manifest, &[], scene, size, arguments.seconds, &arguments);
            if let (Ok(measured), Some(folder)) = (&outcome, &arguments.pictures) {
                measured.picture.save(&folder.join(format!("{}-{size}-{driver}.png", scene.name)));
            }
            if let (Ok(measured), Driver::Cranepipe, false) = (&outcome, driver, arguments.quick) {
                row.reproducible = Some(VARIANTS.iter().all(|variant| {
                    let again = measure::request(manifest, variant, scene, size, 0.0, &arguments);
                    again.is_ok_and(|again| again.picture == measured.picture)
                }));
            }
            row.outcomes.push((*driver, outcome));
        }
        for _ in 1..arguments.rounds {
            for ((_, manifest), (_, outcome)) in drivers.iter().zip(&mut row.outcomes) {
                let Ok(best) = outcome else { continue };
                match measure::request(manifest, &[], scene, size, arguments.seconds, &arguments) {
                    Ok(again) => best.milliseconds = best.milliseconds.min(again.milliseconds),
                    missing => *outcome = missing,
                }
            }
        }
        report.add(&row);
    }
    if let Some(path) = &arguments.chart {
        std::fs::write(path, report.chart()).expect("the chart should be writable");
    }
    if arguments.scenes.is_empty() && arguments.drivers.contains(&Driver::Cranepipe) {
        report.notes.extend(command::timings());
    }
    report.finish()
}
