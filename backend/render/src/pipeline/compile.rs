//! Takes one shader from SPIR-V to machine code.

use std::borrow::Cow;
use std::io::Write;
use std::thread::scope;

use cranepipe_frontend::Options;
use cranepipe_ir::{Binding, Shader, Stage};
use cranepipe_jit::{Listings, Program};
use cranepipe_passes::{Report, Target};

use super::rows::{FragmentRows, Link, NoRows, Rows, VertexRows};
use super::stage::{CompiledStage, Conventions};
use crate::limits::{MAX_SHARED_BYTES, MAX_WORKGROUP_INVOCATIONS};
use crate::{Debug, Device, Error, PipelineLayout, ShaderDesc, float_mode, reflect, reserve, thread};

/// Enough for the deepest nesting that the front end allows.
const COMPILER_STACK_BYTES: usize = 16 << 20;

#[derive(Clone, Copy)]
pub struct Compilation<'a> {
    pub device: &'a Device,
    pub layout: &'a PipelineLayout,
}

/// Proof that the code runs on a compiler thread.
pub struct CompilerThreads(());

impl CompilerThreads {
    /// Runs `here` on this thread and `beside` on another.
    pub fn join<A, B: Send>(
        &self,
        here: impl FnOnce() -> A,
        beside: impl FnOnce() -> B + Send,
    ) -> Result<(A, B), Error> {
        scope(|scope| {
            reserve::check()?;
            let beside = thread::start("cranepipe-jit", COMPILER_STACK_BYTES, |builder| {
                builder.spawn_scoped(scope, || {
                    float_mode::set_default();
                    beside()
                })
            })?;
            let failed = |_| Error::Shader("the compiler failed on this shader".to_owned());
            Ok((here(), beside.join().map_err(failed)?))
        })
    }
}

/// Runs the compiler away from the caller's stack, which may be small, and its floating-point mode, which may be any.
pub fn on_compiler_threads<T: Send>(
    work: impl FnOnce(&CompilerThreads) -> Result<T, Error> + Send,
) -> Result<T, Error> {
    CompilerThreads(()).join(|| (), || work(&CompilerThreads(())))?.1
}

impl Compilation<'_> {
    pub fn target(&self) -> Target {
        let debug = self.device.settings().debug;
        let counts = (0..).zip(&self.layout.sets).flat_map(|(set, layout)| {
            layout
                .bindings()
                .iter()
                .map(move |placed| (Binding { set, binding: placed.layout.binding }, placed.layout.count))
        });
        Target {
            descriptor_counts: counts.collect(),
            anisotropy: self.device.settings().anisotropy,
            dump: debug.contains(Debug::PASSES),
            time: debug.contains(Debug::TIME),
            ..Target::default()
        }
    }

    pub fn lower(&self, desc: ShaderDesc, stage: Option<Stage>, target: &Target) -> Result<(Shader, Report), Error> {
        let mut shader =
            desc.module.translate(&Options { entry: desc.entry, stage, specialization: desc.specialization })?;
        let invocations = shader.modes.workgroup_size.iter().fold(1u64, |all, &size| all.saturating_mul(size.into()));
        if !(1..=MAX_WORKGROUP_INVOCATIONS.into()).contains(&invocations) {
            return Err(Error::Shader(format!(
                "a workgroup has {invocations} invocations, not 1 to {MAX_WORKGROUP_INVOCATIONS}"
            )));
        }
        super::linking::check_limits(&shader)?;
        let mut target = Cow::Borrowed(target);
        for capture in &shader.modes.captures {
            target.to_mut().live_outputs.iter_mut().for_each(|live| _ = live.insert(capture.port));
        }
        let report = cranepipe_passes::lower(&mut shader, &target)?;
        if shader.shared_bytes > MAX_SHARED_BYTES {
            return Err(Error::Shader(format!(
                "{} bytes of shared memory are past the limit of {MAX_SHARED_BYTES}",
                shader.shared_bytes
            )));
        }
        Ok((shader, report))
    }

    pub fn compile(
        &self,
        shader: &Shader,
        rows: &dyn Rows,
        listings: Option<&mut Listings>,
    ) -> Result<CompiledStage, Error> {
        let debug = self.device.settings().debug;
        let mut own = debug.intersects(Debug::CLIF | Debug::ASM).then(Listings::default);
        let started = std::time::Instant::now();
        reserve::check()?;
        let program = self.device.compiler()?.compile(shader, &Conventions(rows), listings.or(own.as_mut()))?;
        if debug.contains(Debug::TIME) {
            eprintln!("cranepipe: {:?} shader to machine code: {:.1?}", shader.stage, started.elapsed());
        }
        if debug.contains(Debug::IR) {
            eprintln!("{shader}");
        }
        for (flag, text) in own.iter().flat_map(|own| [(Debug::CLIF, &own.clif), (Debug::ASM, &own.asm)]) {
            if debug.contains(flag) {
                eprintln!("{text}");
            }
        }
        if debug.contains(Debug::PERF)
            && let Err(error) = name_for_perf(&program, shader.stage)
        {
            eprintln!("cranepipe: cannot write the map for perf: {error}");
        }
        Ok(CompiledStage::new(program, self.layout))
    }
}

/// `perf` looks for the names of generated code in this file.
fn name_for_perf(program: &Program, stage: Stage) -> std::io::Result<()> {
    let code = program.code_range();
    let mut map =
        std::fs::File::options().create(true).append(true).open(format!("/tmp/perf-{}.map", std::process::id()))?;
    map.write_all(format!("{0:x} {1:x} cranepipe {stage:?} shader {0:x}\n", code.start, code.len()).as_bytes())
}

/// What the driver makes of a shader.
pub struct Inspection {
    /// As it reaches the back end.
    pub shader: Shader,
    pub report: Report,
    pub clif: String,
    pub asm: String,
    pub simd_bits: u32,
}

/// Compiles a shader alone, with the layout that it declares and all its outputs.
pub fn inspect(device: &Device, desc: ShaderDesc) -> Result<Inspection, Error> {
    on_compiler_threads(|_| {
        let layout = PipelineLayout::reflected(&reflect(desc, None)?.resources)?;
        let compilation = Compilation { device, layout: &layout };
        let (shader, report) = compilation.lower(desc, None, &compilation.target())?;
        let mut linked = shader.clone();
        let rows: Box<dyn Rows> = match shader.stage {
            Stage::Fragment => Box::new(FragmentRows::new(&mut linked, false)),
            Stage::Compute => Box::new(NoRows),
            _ => Box::new(VertexRows::new(&mut linked, Link { groups: Some(&[]), passed: &[] })),
        };
        let mut listings = Listings::default();
        let simd_bits = compilation.compile(&linked, &*rows, Some(&mut listings))?.program.bits();
        Ok(Inspection { shader, report, clif: listings.clif, asm: listings.asm, simd_bits })
    })
}
