//! A module whose header and framing are checked.

use cranepipe_ir::{Shader, Stage};
use spirv::{ExecutionModel, Op};

use crate::error::{Cause, Error, Limit, Place, Result, unsupported};
use crate::kernel::Kernel;
use crate::reader::{Instruction, Instructions};

const HEADER_WORDS: usize = 5;

#[derive(Clone, Debug)]
pub struct Module {
    words: Vec<u32>,
    entry_points: Vec<EntryPoint>,
}

#[derive(Clone, Debug)]
pub struct EntryPoint {
    pub name: String,
    pub(crate) model: ExecutionModel,
    pub(crate) function: u32,
    pub(crate) interface: Vec<u32>,
}

/// Which entry point to translate, and how.
#[derive(Clone, Copy, Debug, Default)]
pub struct Options<'a> {
    /// Without a name or a stage, the module's first entry point is taken.
    pub entry: Option<&'a str>,
    pub stage: Option<Stage>,
    /// The bits of specialization constants, by their `SpecId`.
    pub specialization: &'a [(u32, u64)],
}

impl EntryPoint {
    fn read(mut inst: Instruction) -> Result<EntryPoint> {
        let model = inst.enumerant(ExecutionModel::from_u32)?;
        let function = inst.word()?;
        Ok(EntryPoint { model, function, name: inst.string()?, interface: inst.operands.to_vec() })
    }

    /// `None` if the execution model is not supported.
    pub fn stage(&self) -> Option<Stage> {
        match self.model {
            ExecutionModel::Vertex => Some(Stage::Vertex),
            ExecutionModel::TessellationControl => Some(Stage::TessControl),
            ExecutionModel::TessellationEvaluation => Some(Stage::TessEvaluation),
            ExecutionModel::Geometry => Some(Stage::Geometry),
            ExecutionModel::Fragment => Some(Stage::Fragment),
            ExecutionModel::GLCompute | ExecutionModel::Kernel => Some(Stage::Compute),
            _ => None,
        }
    }
}

impl Module {
    /// Reads a module of either byte order. This is cheap: what the instructions mean is left to [`Module::translate`].
    pub fn parse(bytes: &[u8]) -> std::result::Result<Module, Error> {
        let words = read_words(bytes)?;
        let mut entry_points = Vec::new();
        let mut instructions = Instructions { words: &words, position: HEADER_WORDS };
        let mut missing = Some("it ends before any function");
        for inst in &mut instructions {
            let here = |cause| Error { cause, place: Some(inst.place) };
            match inst.op().map_err(here)? {
                Op::EntryPoint => entry_points.push(EntryPoint::read(inst).map_err(here)?),
                Op::Function => missing = Some("it ends inside a function"),
                Op::FunctionEnd => missing = None,
                _ => {}
            }
        }
        if let Some(&first) = words.get(instructions.position) {
            let cause = match first >> 16 {
                0 => Cause::Invalid("an instruction has no length"),
                _ => Cause::Truncated("it ends inside an instruction"),
            };
            let place = Place { opcode: first as u16, word: instructions.position as u32 };
            return Err(Error { cause, place: Some(place) });
        }
        match missing {
            Some(complaint) => Err(Cause::Truncated(complaint).into()),
            None => Ok(Module { words, entry_points }),
        }
    }

    /// The module in the host's byte order.
    pub fn words(&self) -> &[u32] {
        &self.words
    }

    pub fn entry_points(&self) -> &[EntryPoint] {
        &self.entry_points
    }

    /// Translates one entry point, with the functions and variables that it uses.
    pub fn translate(&self, options: &Options) -> std::result::Result<Shader, Error> {
        self.translate_entry(options).map(|(shader, _)| shader)
    }

    /// What an OpenCL kernel takes. [`Module::translate`] makes a compute shader of it.
    pub fn kernel(&self, options: &Options) -> std::result::Result<Kernel, Error> {
        self.translate_entry(options)?
            .1
            .ok_or_else(|| Cause::EntryPoint("such kernel: that entry point is a shader".into()).into())
    }

    fn translate_entry(&self, options: &Options) -> std::result::Result<(Shader, Option<Kernel>), Error> {
        let matches = |entry: &&EntryPoint| {
            options.entry.is_none_or(|name| name == entry.name)
                && options.stage.is_none_or(|stage| Some(stage) == entry.stage())
        };
        let entry = self.entry_points.iter().find(matches).ok_or_else(|| {
            let stage = options.stage.map(|stage| format!("{stage:?} ").to_lowercase()).unwrap_or_default();
            let name = options.entry.map(|name| format!(" named {name:?}")).unwrap_or_default();
            Cause::EntryPoint(format!("{stage}entry point{name}"))
        })?;
        let stage = entry.stage().ok_or_else(|| unsupported("execution model", entry.model))?;
        let instructions = Instructions { words: &self.words, position: HEADER_WORDS };
        crate::translator::translate(instructions, self.words[3], entry, stage, options.specialization)
    }
}

/// Checks the header.
fn read_words(bytes: &[u8]) -> Result<Vec<u32>> {
    Limit::MODULE_BYTES.check(bytes.len())?;
    let (chunks, rest) = bytes.as_chunks();
    let magic = u32::from_le_bytes(*chunks.first().ok_or(Cause::Truncated("it is shorter than a header"))?);
    let words: Vec<u32> = if magic == spirv::MAGIC_NUMBER {
        chunks.iter().map(|&chunk| u32::from_le_bytes(chunk)).collect()
    } else if magic.swap_bytes() == spirv::MAGIC_NUMBER {
        chunks.iter().map(|&chunk| u32::from_be_bytes(chunk)).collect()
    } else if bytes.iter().take(16).all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace()) {
        return Err(Cause::Text);
    } else {
        return Err(Cause::Magic(magic));
    };
    if words.len() < HEADER_WORDS {
        return Err(Cause::Truncated("it is shorter than a header"));
    }
    if !rest.is_empty() {
        return Err(Cause::Truncated("its size is not a multiple of 4 bytes"));
    }
    let [_, major, minor, _] = words[1].to_be_bytes();
    if major != 1 || minor > 6 {
        return Err(Cause::Version(major, minor));
    }
    Limit::ID_BOUND.check(words[3] as usize)?;
    Ok(words)
}
