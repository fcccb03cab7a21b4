//! Shaders from elsewhere, through several producers of SPIR-V. Each must become machine code of the full width, or be
//! refused by the name of what it needs or of the limit that it exceeds.
//!
//! Each test takes a part of piglit's files. `CRANEPIPE_TEST_STEP=1` makes that all of them.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::process::Command;

use crate::{compile, keep, piglit};

/// Starting glslc takes longer than compiling a shader with it.
const BATCH: usize = 200;

fn succeeds(folder: &Path, program: &str, arguments: impl IntoIterator<Item: AsRef<str>>) -> bool {
    let mut command = Command::new(program);
    arguments.into_iter().for_each(|argument| _ = command.arg(argument.as_ref()));
    command.current_dir(folder).output().unwrap_or_else(|error| panic!("{program}: {error}")).status.success()
}

fn glslc(folder: &Path, files: &[String], flags: &[&str]) {
    let automatic = ["-c", "-fauto-bind-uniforms", "-fauto-map-locations"];
    succeeds(folder, "glslc", automatic.iter().chain(flags).copied().chain(files.iter().map(String::as_str)));
}

/// `produce` makes `FILE.spv` of each file that it can.
fn check(default_step: usize, produce: impl Fn(&Path, &[String])) {
    let step = std::env::var("CRANEPIPE_TEST_STEP").map_or(default_step, |step| step.parse().unwrap());
    let sources = piglit::shaders(step);
    let (mut outcomes, mut failures) = (BTreeMap::<String, usize>::new(), Vec::new());
    for batch in sources.chunks(BATCH) {
        let folder = tempfile::tempdir().unwrap();
        let files = Vec::from_iter(batch.iter().enumerate().map(|(index, source)| format!("{index}.{}", source.stage)));
        files.iter().zip(batch).for_each(|(file, source)| fs::write(folder.path().join(file), &source.text).unwrap());
        produce(folder.path(), &files);
        for (file, source) in files.iter().map(|file| format!("{file}.spv")).zip(batch) {
            let outcome = match fs::read(folder.path().join(&file)).map(|spirv| (compile(&spirv), spirv)) {
                Err(_) => "not taken by the producer".to_owned(),
                Ok((Ok(()), _)) => "compiled".to_owned(),
                Ok((Err(ref error), _)) if let Some((what, _)) = error.split_once(" is not supported") => {
                    what.to_owned()
                }
                Ok((Err(error), _)) if error.contains("exceeds the limit") => "past a limit".to_owned(),
                _ if !succeeds(folder.path(), "spirv-val", ["--target-env", "vulkan1.3", &file]) => "invalid".into(),
                Ok((Err(error), spirv)) => {
                    failures.push(format!("{} ({}): {error}", source.origin, keep(&spirv)));
                    "failed".to_owned()
                }
            };
            *outcomes.entry(outcome).or_default() += 1;
        }
    }
    println!("{outcomes:#?}");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(outcomes["compiled"] > sources.len() / 10, "the producer took too few");
}

#[test]
fn from_glslc() {
    check(211, |folder, files| glslc(folder, files, &[]));
}

#[test]
fn from_glslc_optimised() {
    check(401, |folder, files| glslc(folder, files, &["-O", "--target-env=vulkan1.3"]));
}

#[test]
#[ignore = "needs `naga`, from the crate naga-cli"]
fn from_naga() {
    check(23, |folder, files| {
        glslc(folder, files, &[]);
        for file in files.iter().map(|file| format!("{file}.spv")) {
            if fs::rename(folder.join(&file), folder.join("input.spv")).is_ok() {
                succeeds(folder, "naga", ["input.spv", &file]);
            }
        }
    });
}

#[test]
#[ignore = "needs `slangc`"]
fn from_slang() {
    check(151, |folder, files| {
        for file in files {
            succeeds(folder, "slangc", [file, "-allow-glsl", "-O0", "-target", "spirv", "-o", &format!("{file}.spv")]);
        }
    });
}
