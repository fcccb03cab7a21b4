//! Runs Cranelift and the widener.

use cranelift_codegen::control::ControlPlane;
use cranelift_codegen::isa::OwnedTargetIsa;
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{CodegenError, Context};
use cranepipe_ir::{Headroom, Op, Shader, Stage, TextureKind};
use target_lexicon::Architecture;

use crate::abi::{Host, Needs};
use crate::emit::{Target, emit};
use crate::program::Program;
use crate::stand_in::MAX_DISPLACEMENT;

/// The most stack that a program takes.
pub const STACK_BYTES: usize = 16 << 20;
/// The memory that it takes to emit an instruction of the IR, or to compile one of Cranelift's.
const BYTES_PER_INSTRUCTION: usize = 1024;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("this CPU is not supported: {0}")]
    Cpu(String),
    #[error("the back end has no code for {0}")]
    NotLowered(String),
    #[error("the shader needs more than {0} bytes of {1}")]
    TooLarge(usize, &'static str),
    #[error("Cranelift failed: {0:?}")]
    Cranelift(#[from] Box<CodegenError>),
    #[error("the code cannot be loaded: {0}")]
    Load(#[from] Box<cranelift_module::ModuleError>),
    #[error("there is no memory for the shader")]
    OutOfMemory,
}

/// What a compilation made, as text.
#[derive(Clone, Debug, Default)]
pub struct Listings {
    pub clif: String,
    pub asm: String,
}

#[derive(Clone)]
pub struct Compiler {
    isa: OwnedTargetIsa,
    target: Target,
}

impl std::fmt::Debug for Compiler {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        self.target.fmt(formatter)
    }
}

/// Compilers that hash alike make the same code.
impl std::hash::Hash for Compiler {
    fn hash<H: std::hash::Hasher>(&self, state: &mut H) {
        (self.target.bits, self.isa.isa_flags_hash_key()).hash(state);
    }
}

/// The widest vectors that the widener can use on this CPU.
fn host_bits() -> u32 {
    #[cfg(target_arch = "x86_64")]
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") {
        let avx512 = is_x86_feature_detected!("avx512dq") && is_x86_feature_detected!("avx512bw");
        return if avx512 { 512 } else { 256 };
    }
    128
}

impl Compiler {
    /// A compiler for this CPU, with vectors of at most `ceiling` bits.
    pub fn new(ceiling: u32) -> Result<Compiler, Error> {
        let cpu_error = |error: &dyn std::fmt::Display| Error::Cpu(error.to_string());
        let mut flags = settings::builder();
        // The passes have optimised and ordered the code already, and Cranelift's optimiser might cross quads.
        let choices = [
            ("opt_level", "none"),
            ("enable_verifier", if cfg!(debug_assertions) { "true" } else { "false" }),
            ("regalloc_checker", "false"),
            ("enable_pinned_reg", "true"),
            ("preserve_frame_pointers", "true"),
            ("unwind_info", "false"),
            ("is_pic", "false"),
        ];
        choices.iter().try_for_each(|(name, value)| flags.set(name, value)).map_err(|error| cpu_error(&error))?;
        let mut isa = cranelift_native::builder().map_err(|error| cpu_error(&error))?;
        let x86 = isa.triple().architecture == Architecture::X86_64;
        let avx512: Vec<_> =
            isa.iter().map(|setting| setting.name).filter(|name| name.starts_with("has_avx512")).collect();
        avx512.iter().try_for_each(|name| isa.set(name, "false")).map_err(|error| cpu_error(&error))?;
        let isa = isa.finish(settings::Flags::new(flags)).map_err(|error| cpu_error(&error))?;
        if !isa.has_round() {
            return Err(Error::Cpu("it lacks SSE4.1".to_owned()));
        }
        let bits = [512, 256].into_iter().find(|&bits| bits <= ceiling.min(host_bits())).unwrap_or(128);
        Ok(Compiler { target: Target { bits, x86, fma: isa.has_native_fma() }, isa })
    }

    /// The width of the widest programs.
    pub fn bits(&self) -> u32 {
        self.target.bits
    }

    /// The width of a shader's program, unless it has an instruction that the widener does not know.
    pub fn bits_for(&self, shader: &Shader) -> u32 {
        // Joining the texels of two rows in one vector costs more than the wider arithmetic gains.
        let fetches = |op: &Op| matches!(op, Op::Texture(op) if op.kind == TextureKind::Fetch);
        let has_short_rows = shader.stage == Stage::Compute && matches!(shader.modes.workgroup_size[0], 4 | 8);
        if has_short_rows && shader.main().any_op(fetches) { self.target.bits.min(256) } else { self.target.bits }
    }

    /// Compiles a shader in lowered form.
    pub fn compile(
        &self,
        shader: &Shader,
        host: &dyn Host,
        mut listings: Option<&mut Listings>,
    ) -> Result<Program, Error> {
        #[cfg(target_arch = "x86_64")]
        if let bits @ 256.. = self.bits_for(shader) {
            let target = Target { bits, ..self.target };
            let (narrow, needs) = self.machine_code(shader, host, target, listings.as_deref_mut())?;
            match crate::widen::widen(&narrow, bits) {
                Ok(wide) => return self.load(&wide, needs, bits, listings),
                Err(error) => eprintln!("cranepipe: a shader runs at 128 bits: {error}"),
            }
        }
        let (code, needs) =
            self.machine_code(shader, host, Target { bits: 128, ..self.target }, listings.as_deref_mut())?;
        self.load(&code, needs, 128, listings)
    }

    fn machine_code(
        &self,
        shader: &Shader,
        host: &dyn Host,
        target: Target,
        listings: Option<&mut Listings>,
    ) -> Result<(Vec<u8>, Needs), Error> {
        let (mut context, mut headroom) = (Context::new(), Headroom::default());
        let mut make_sure_of = |bytes| if headroom.allows(bytes) { Ok(()) } else { Err(Error::OutOfMemory) };
        make_sure_of(shader.main().values.len() * BYTES_PER_INSTRUCTION)?;
        let needs = emit(shader, host, target, &*self.isa, &mut context.func)?;
        make_sure_of(context.func.dfg.num_insts() * BYTES_PER_INSTRUCTION)?;
        if needs.workspace_bytes.max(4 * needs.data.len()) >= MAX_DISPLACEMENT as usize {
            return Err(Error::TooLarge(MAX_DISPLACEMENT as usize, "memory"));
        }
        if let Some(listings) = listings {
            listings.clif = context.func.to_string();
        }
        let compiled =
            context.compile(&*self.isa, &mut ControlPlane::default()).map_err(|error| Box::new(error.inner))?;
        if !compiled.buffer.relocs().is_empty() {
            return Err(Error::NotLowered("an operation that needs a library call".to_owned()));
        }
        let frame = compiled.buffer.frame_layout().map_or(0, |layout| layout.frame_to_fp_offset as usize);
        if frame * (target.bits / 128) as usize > STACK_BYTES {
            return Err(Error::TooLarge(STACK_BYTES, "stack"));
        }
        Ok((compiled.code_buffer().to_vec(), needs))
    }

    pub(crate) fn load(
        &self,
        code: &[u8],
        needs: Needs,
        bits: u32,
        listings: Option<&mut Listings>,
    ) -> Result<Program, Error> {
        if let Some(listings) = listings {
            listings.asm = disassemble(code);
        }
        Program::load(self.isa.clone(), code, needs, bits)
    }
}

#[cfg(target_arch = "x86_64")]
fn disassemble(code: &[u8]) -> String {
    let instructions = iced_x86::Decoder::new(64, code, iced_x86::DecoderOptions::NONE).into_iter();
    instructions.map(|inst| format!("{:5x}: {inst}\n", inst.ip())).collect()
}

#[cfg(not(target_arch = "x86_64"))]
fn disassemble(code: &[u8]) -> String {
    code.as_chunks().0.iter().map(|&word| format!(".inst {:#010x}\n", u32::from_le_bytes(word))).collect()
}
