//! How cranepipe's time and memory change with threads, objects and pixels.

use std::process::ExitCode;

use crate::Arguments;
use crate::drivers::Driver;
use crate::measure::{Measured, request};
use crate::scenes::{Class, Scene, Size};

pub fn report(scenes: &[&Scene], arguments: &Arguments) -> ExitCode {
    let Some(manifest) = Driver::Cranepipe.manifest() else { return ExitCode::FAILURE };
    println!(
        "| scene            | large: 2 threads against 1 | time, 10x objects | time, 10x pixels | MiB | MiB, 10x objects |"
    );
    println!(
        "|------------------|---------------------------:|------------------:|-----------------:|----:|-----------------:|"
    );
    for scene in scenes.iter().filter(|scene| scene.class == Class::Steady) {
        let runs =
            [("1", Size::Large), ("2", Size::Large), ("2", Size::Medium), ("2", Size::Crowded), ("2", Size::Wide)];
        let measured = runs.map(|(threads, size)| {
            request(&manifest, &[("CRANEPIPE_THREADS", threads)], scene, size, arguments.seconds, arguments)
        });
        let [Ok(one), Ok(two), Ok(medium), Ok(crowded), Ok(wide)] = &measured else {
            eprintln!("FAULT: {} failed", scene.name);
            return ExitCode::FAILURE;
        };
        let ratio = |a: &Measured, b: &Measured| a.milliseconds / b.milliseconds;
        println!(
            "| {:16} | {:25.2}x | {:16.1}x | {:15.1}x | {:3.0} | {:16.0} |",
            scene.name,
            ratio(one, two),
            ratio(crowded, medium),
            ratio(wide, medium),
            medium.peak_mebibytes,
            crowded.peak_mebibytes
        );
    }
    ExitCode::SUCCESS
}
