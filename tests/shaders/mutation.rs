//! Seeded damage to the project's own shaders. What the front end accepts must compile, or exceed a stated limit.

use std::process::Command;

use cranepipe_frontend::{Module, Options};
use cranepipe_render::{Device, OnMiss, PipelineCache, PipelineLayout, Settings, ShaderDesc};
use fastrand::Rng;
use walkdir::WalkDir;

use crate::{compile, keep};

/// The modules in the repository, and those that glslc makes of its whole shaders, optimised and not.
fn originals() -> Vec<Vec<u32>> {
    let files = ["examples/shaders", "frontend/tests/shaders", "src/bin"]
        .into_iter()
        .flat_map(|folder| WalkDir::new(folder).sort_by_file_name())
        .map(|entry| entry.unwrap().into_path());
    let modules = files.flat_map(|path| match path.extension().and_then(|extension| extension.to_str()) {
        Some("spv") => vec![std::fs::read(path).unwrap()],
        _ if path.is_file() && path.starts_with("frontend") => Vec::from(["-O0", "-O"].map(|level| {
            let flags = [level, "--target-env=vulkan1.1", "-o", "-"];
            Command::new("glslc").args(flags).arg(&path).output().expect("glslc is installed").stdout
        })),
        _ => Vec::new(),
    });
    modules.inspect(|spirv| compile(spirv).unwrap()).map(|spirv| bytemuck::pod_collect_to_vec(&spirv)).collect()
}

/// Keeps the framing of the instructions, since the reader's other tests cover that.
fn damage(words: &[u32], random: &mut Rng) -> Vec<u32> {
    let (header, mut rest) = words.split_at(5);
    let mut instructions = Vec::from_iter(std::iter::from_fn(|| {
        let length = rest.first()? >> 16;
        rest.split_off(..length as usize).map(<[u32]>::to_vec)
    }));
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..instructions.len());
        let near = at.saturating_add_signed(random.isize(-12..=12)).min(instructions.len() - 1);
        let (other, operand) = (instructions[near].clone(), random.usize(..instructions[at].len()));
        let word = &mut instructions[at][operand];
        match random.u8(..10) {
            0 => instructions.swap(at, near),
            1 => drop(instructions.remove(at)),
            _ if operand == 0 => *word = word.wrapping_add_signed(random.i32(-6..=6)),
            2 => *word = random.choice([0, 1, 255, 256, 65_535, 1 << 20, 1 << 30, 1 << 31, u32::MAX]).unwrap(),
            3 => *word = random.u32(..header[3]),
            4 | 5 => *word = word.wrapping_add_signed(random.i32(-4..=4)),
            _ => *word = other[operand.min(other.len() - 1)],
        }
    }
    [header, &instructions.concat()].concat()
}

#[test]
fn damaged_modules_are_refused_with_their_cause_or_compile() {
    let (originals, seeds) = (originals(), cranepipe_reference::seeds(9000));
    let (mut compiled, mut failures) = (0, Vec::new());
    for seed in seeds.clone() {
        let random = &mut Rng::with_seed(seed);
        let damaged = damage(&originals[random.usize(..originals.len())], random);
        let spirv = bytemuck::cast_slice(&damaged);
        if Module::parse(spirv).and_then(|module| module.translate(&Options::default())).is_err() {
            continue;
        }
        let stated = ["the limit of", "a workgroup has", "both a buffer and an image", "invalid shader"];
        match compile(spirv) {
            Ok(()) => compiled += 1,
            Err(error) if stated.iter().any(|cause| error.contains(cause)) => {}
            Err(error) => failures.push(format!("seed {seed} ({}): {error}", keep(spirv))),
        }
    }
    println!("{compiled} of the seeds {seeds:?} compiled");
    assert!(failures.is_empty(), "{}", failures.join("\n"));
    assert!(compiled > seeds.count() / 20);
}

#[test]
fn damaged_pipeline_caches_are_ignored() {
    let (cache, module) =
        (PipelineCache::default(), Module::parse(include_bytes!("../../examples/shaders/scale.comp.spv")).unwrap());
    let shader = ShaderDesc { module: &module, entry: None, specialization: &[] };
    let layout = PipelineLayout::reflected(&[]).unwrap();
    cache.compute(&Device::new(Settings::default()), &layout, shader, OnMiss::Compile).unwrap();
    // SAFETY: no pipeline is taken from the cache.
    let reread = |bytes: &[u8]| unsafe { PipelineCache::from_bytes(bytes) }.to_bytes();
    let (whole, empty) = (cache.to_bytes(), PipelineCache::default().to_bytes());
    assert!(reread(&whole) == whole && whole != empty);
    for seed in cranepipe_reference::seeds(3000) {
        let (mut damaged, mut random) = (whole.clone(), Rng::with_seed(seed));
        let at = random.usize(..whole.len());
        match random.u8(..3) {
            0 => damaged.truncate(at),
            1 => damaged.insert(at, random.u8(..)),
            _ => damaged[at] ^= random.u8(1..),
        }
        assert!(reread(&damaged) == empty, "seed {seed}");
    }
}
