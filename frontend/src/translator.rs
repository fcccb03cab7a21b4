//! The state of one translation, and the dispatch of instructions to their families.

use cranepipe_ir::{Headroom, Shader, Stage};
use rustc_hash::FxHashMap;
use spirv::{Decoration, ExecutionModel, Op};

use crate::conversion::conversion;
use crate::decorations::Decorations;
use crate::error::{Cause, Error, Limit, Place, Result, require, unsupported};
use crate::functions::{Body, Callee};
use crate::kernel::{self, InlineSampler, Kernel};
use crate::module::EntryPoint;
use crate::object::{Object, Tree};
use crate::reader::{Instruction, Instructions};
use crate::subgroup::successor;
use crate::types::{Ty, TypeTable};
use crate::variable_pointers::VariablePointers;
use crate::variables::Global;

/// What an id stands for.
pub enum Item {
    Type(Ty),
    Constant(Object),
    Global(Global),
    /// A value in the function with this id.
    Local(u32, Object),
    InlineSampler(Ty, InlineSampler),
    Glsl,
    OpenCl,
    /// A set of extended instructions that can be skipped.
    NonSemantic,
}

pub struct Translator<'a> {
    pub shader: Shader,
    pub entry: &'a EntryPoint,
    pub specialization: &'a [(u32, u64)],
    /// The instruction that an error is blamed on.
    pub place: Option<Place>,
    /// For each id, one more than its position in `items`. Zeroed pages cost nothing, however high the id bound.
    slots: Vec<u32>,
    items: Vec<Item>,
    pub names: FxHashMap<u32, Instruction<'a>>,
    pub decorations: Decorations,
    pub types: TypeTable,
    pub callees: FxHashMap<u32, Callee<'a>>,
    /// Functions that are called and not yet translated.
    pub pending: Vec<u32>,
    pub body: Body,
    /// Set if the entry point is a kernel.
    pub kernel: Option<Kernel>,
    pub kernel_storage: kernel::Storage,
    pub variable_pointers: VariablePointers,
    /// Some pointers are numbers.
    pub has_addresses: bool,
    /// No arithmetic may be rewritten.
    pub all_exact: bool,
    work: usize,
    headroom: Headroom,
}

pub fn translate(
    instructions: Instructions,
    id_bound: u32,
    entry: &EntryPoint,
    stage: Stage,
    specialization: &[(u32, u64)],
) -> std::result::Result<(Shader, Option<Kernel>), Error> {
    let is_kernel = entry.model == ExecutionModel::Kernel;
    let mut translator = Translator {
        shader: Shader::new(stage),
        entry,
        specialization,
        place: None,
        slots: vec![0; id_bound as usize],
        items: Vec::with_capacity(instructions.words.len() / 4),
        names: FxHashMap::default(),
        decorations: Decorations::default(),
        types: TypeTable::default(),
        callees: FxHashMap::default(),
        pending: Vec::new(),
        body: Body::new(0, ""),
        kernel: is_kernel.then(Kernel::default),
        kernel_storage: kernel::Storage::default(),
        variable_pointers: VariablePointers::default(),
        has_addresses: is_kernel,
        all_exact: is_kernel,
        work: 0,
        headroom: Headroom::default(),
    };
    match translator.declarations(instructions).and_then(|()| translator.functions()) {
        Ok(()) => Ok((translator.shader, translator.kernel)),
        Err(cause) => Err(Error { cause, place: translator.place }),
    }
}

impl Translator<'_> {
    pub fn define(&mut self, id: u32, item: Item) -> Result<()> {
        match self.slots.get_mut(id as usize) {
            None => Err(Cause::Id { id, expected: "below the id bound" }),
            Some(1..) => Err(Cause::Id { id, expected: "defined only once" }),
            Some(slot) => {
                self.items.push(item);
                *slot = self.items.len() as u32;
                Ok(())
            }
        }
    }

    pub fn item(&self, id: u32) -> Option<&Item> {
        self.items.get(self.slots.get(id as usize)?.checked_sub(1)? as usize)
    }

    pub fn ty(&self, id: u32) -> Result<Ty> {
        match self.item(id) {
            Some(Item::Type(ty)) => Ok(*ty),
            _ => Err(Cause::Id { id, expected: "a type" }),
        }
    }

    pub fn name(&self, id: u32) -> String {
        self.names.get(&id).copied().and_then(|mut name| name.string().ok()).unwrap_or_default()
    }

    /// Accounts for work that the size of the module does not bound.
    pub fn spend(&mut self, amount: usize) -> Result<()> {
        const BYTES_PER_OPERATION: usize = 256;
        self.work += amount;
        let operations = self.work + self.body.function.values.len();
        Limit::OPERATIONS.check(operations)?;
        if self.headroom.allows(operations * BYTES_PER_OPERATION) { Ok(()) } else { Err(Cause::OutOfMemory) }
    }

    /// Translates an instruction that neither ends a block nor declares a merge.
    pub fn instruction(&mut self, op: Op, mut inst: Instruction) -> Result<()> {
        use Op::*;
        match op {
            Nop | Line | NoLine | AssumeTrueKHR => Ok(()),
            _ if self.has_addresses && self.address_effect(op, inst)? => Ok(()),
            Store | CopyMemory | AtomicStore | ControlBarrier | MemoryBarrier => self.memory_effect(op, inst),
            EmitVertex | EndPrimitive | EmitStreamVertex | EndStreamPrimitive => self.emit(op, inst),
            ImageWrite => self.image_write(inst),
            DemoteToHelperInvocation => self.end_invocation(cranepipe_ir::Op::Demote),
            ExtInst | ExtInstWithForwardRefsKHR if self.is_non_semantic(inst) => Ok(()),
            _ => {
                let [ty, id] = inst.words().map_err(|_| unsupported("instruction", op))?;
                let ty = self.ty(ty)?;
                self.body.exact = self.all_exact
                    || [Decoration::NoContraction, Decoration::FPFastMathMode]
                        .iter()
                        .any(|&rule| self.decorations.has(id, rule));
                let object = self.operation(op, ty, id, inst)?;
                self.spend(0)?;
                self.define(id, Item::Local(self.body.id, object))
            }
        }
    }

    pub fn is_non_semantic(&self, inst: Instruction) -> bool {
        matches!(inst.operands.get(2).and_then(|&set| self.item(set)), Some(Item::NonSemantic))
    }

    /// An instruction with a result of type `ty`.
    pub fn operation(&mut self, op: Op, ty: Ty, id: u32, mut inst: Instruction) -> Result<Object> {
        use Op::*;
        let within = |first: Op, last: Op| (first as u32..=last as u32).contains(&(op as u32));
        if self.has_addresses
            && let Some(tree) = self.address_operation(op, ty, id, inst)?
        {
            return self.checked(ty, tree);
        }
        let tree = match op {
            Variable if self.kernel.is_some() => return self.kernel_variable(ty, id, inst.operands.get(1).copied()),
            _ if self.kernel.is_some() && within(SampledImage, ImageQuerySamples) => self.kernel_image(op, ty, inst)?,
            _ if let Some(conversion) = conversion(op) => {
                Tree::Leaf(self.convert(op, conversion, ty, [id, inst.word()?])?)
            }
            Undef => Tree::Zero,
            Phi => self.phi(ty, id)?,
            Variable => self.local_variable(ty, id, inst)?,
            FunctionCall => self.call(ty, inst)?,
            ExtInst => match self.item(inst.word()?) {
                Some(Item::Glsl) => self.glsl(inst.enumerant(spirv::GlslStd450Op::from_u32)?, ty, inst)?,
                Some(Item::OpenCl) => self.opencl(ty, inst)?,
                _ => return Err(Cause::Invalid("unknown set of extended instructions")),
            },
            Load | AccessChain | InBoundsAccessChain | ArrayLength => self.memory(op, ty, inst)?,
            AtomicFAddEXT | AtomicFMinEXT | AtomicFMaxEXT => Tree::Leaf(self.atomic(op, inst)?),
            _ if within(AtomicLoad, AtomicXor) => Tree::Leaf(self.atomic(op, inst)?),
            Select | CopyLogical | ExpectKHR => self.composite(op, ty, inst)?,
            _ if within(VectorExtractDynamic, CopyObject) => self.composite(op, ty, inst)?,
            Transpose => self.matrix(op, ty, inst)?,
            _ if within(MatrixTimesScalar, OuterProduct) => self.matrix(op, ty, inst)?,
            ImageTexelPointer => self.image(op, ty, inst)?,
            _ if within(SampledImage, ImageQuerySamples) => self.image(op, ty, inst)?,
            _ if within(GroupNonUniformElect, GroupNonUniformQuadSwap) => self.subgroup(op, inst)?,
            _ if op == GroupNonUniformRotateKHR || successor(op).is_some() => self.subgroup(op, inst)?,
            _ => self.arithmetic(op, ty, inst)?,
        };
        self.checked(ty, tree)
    }

    pub fn require_fragment(&self) -> Result<()> {
        require(self.shader.stage == Stage::Fragment, "only fragment shaders may do this")
    }
}
