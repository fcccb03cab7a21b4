//! Everything outside functions: capabilities, execution modes, names, types, constants and variables.

use spirv::{AddressingModel, BuiltIn, Capability, Decoration, ExecutionMode, Op, StorageClass};

use crate::error::{Cause, Result, require, unsupported};
use crate::functions::Callee;
use crate::kernel::InlineSampler;
use crate::reader::{Instruction, Instructions};
use crate::translator::{Item, Translator};
use crate::types::Handle;

const CAPABILITIES: &[Capability] = {
    use Capability::*;
    &[
        Matrix,
        Shader,
        Geometry,
        Tessellation,
        GeometryPointSize,
        TessellationPointSize,
        GeometryStreams,
        TransformFeedback,
        Float16,
        Float64,
        Int8,
        Int16,
        Int64,
        Int64Atomics,
        AtomicFloat32AddEXT,
        AtomicFloat32MinMaxEXT,
        ImageGatherExtended,
        StorageImageMultisample,
        UniformBufferArrayDynamicIndexing,
        SampledImageArrayDynamicIndexing,
        StorageBufferArrayDynamicIndexing,
        StorageImageArrayDynamicIndexing,
        ClipDistance,
        CullDistance,
        ImageCubeArray,
        SampleRateShading,
        InputAttachment,
        MinLod,
        Sampled1D,
        Image1D,
        SampledCubeArray,
        SampledBuffer,
        ImageBuffer,
        ImageMSArray,
        StorageImageExtendedFormats,
        ImageQuery,
        DerivativeControl,
        InterpolationFunction,
        StorageImageReadWithoutFormat,
        StorageImageWriteWithoutFormat,
        MultiViewport,
        GroupNonUniform,
        GroupNonUniformVote,
        GroupNonUniformArithmetic,
        GroupNonUniformBallot,
        GroupNonUniformShuffle,
        GroupNonUniformShuffleRelative,
        GroupNonUniformClustered,
        GroupNonUniformQuad,
        GroupNonUniformRotateKHR,
        SubgroupBallotKHR,
        SubgroupVoteKHR,
        ExpectAssumeKHR,
        FloatControls2,
        VariablePointersStorageBuffer,
        VariablePointers,
        WorkgroupMemoryExplicitLayoutKHR,
        WorkgroupMemoryExplicitLayout8BitAccessKHR,
        WorkgroupMemoryExplicitLayout16BitAccessKHR,
        ShaderLayer,
        ShaderViewportIndex,
        ShaderViewportIndexLayerEXT,
        DrawParameters,
        StorageBuffer16BitAccess,
        UniformAndStorageBuffer16BitAccess,
        StoragePushConstant16,
        StorageInputOutput16,
        StorageBuffer8BitAccess,
        UniformAndStorageBuffer8BitAccess,
        StoragePushConstant8,
        DeviceGroup,
        MultiView,
        SignedZeroInfNanPreserve,
        RoundingModeRTE,
        StencilExportEXT,
        ShaderNonUniform,
        RuntimeDescriptorArray,
        InputAttachmentArrayDynamicIndexing,
        UniformTexelBufferArrayDynamicIndexing,
        StorageTexelBufferArrayDynamicIndexing,
        UniformBufferArrayNonUniformIndexing,
        SampledImageArrayNonUniformIndexing,
        StorageBufferArrayNonUniformIndexing,
        StorageImageArrayNonUniformIndexing,
        InputAttachmentArrayNonUniformIndexing,
        UniformTexelBufferArrayNonUniformIndexing,
        StorageTexelBufferArrayNonUniformIndexing,
        VulkanMemoryModel,
        VulkanMemoryModelDeviceScope,
        DemoteToHelperInvocation,
        PhysicalStorageBufferAddresses,
        Addresses,
        Linkage,
        Kernel,
        Vector16,
        Float16Buffer,
        ImageBasic,
        ImageReadWrite,
        LiteralSampler,
        DotProduct,
        DotProductInputAll,
        DotProductInput4x8Bit,
        DotProductInput4x8BitPacked,
    ]
};

impl<'a> Translator<'a> {
    pub fn declarations(&mut self, mut instructions: Instructions<'a>) -> Result<()> {
        // Execution modes name constants that are declared after them.
        let mut modes = Vec::new();
        let mut workgroup_size = None;
        while let Some(mut inst) = instructions.next() {
            self.place = Some(inst.place);
            match inst.op()? {
                Op::Capability => self.capability(inst.enumerant(Capability::from_u32)?)?,
                Op::MemoryModel => match inst.enumerant(AddressingModel::from_u32)? {
                    AddressingModel::Logical if self.kernel.is_none() => {}
                    AddressingModel::PhysicalStorageBuffer64 if self.kernel.is_none() => self.has_addresses = true,
                    AddressingModel::Physical32 | AddressingModel::Physical64 if self.kernel.is_some() => {}
                    model => return Err(unsupported("addressing model", model)),
                },
                Op::ExtInstImport => self.import(inst)?,
                Op::ExecutionMode | Op::ExecutionModeId => {
                    if inst.word()? == self.entry.function {
                        modes.push(inst);
                    }
                }
                Op::Name => {
                    self.names.insert(inst.word()?, inst);
                }
                Op::Variable => self.global_variable(inst)?,
                Op::Function => {
                    let [result, id] = inst.words()?;
                    let callee = Callee::new(self.ty(result)?, instructions);
                    require(self.callees.insert(id, callee).is_none(), "two functions have the same id")?;
                    instructions.find(|inst| inst.place.opcode == Op::FunctionEnd as u16);
                }
                Op::ExtInst | Op::ExtInstWithForwardRefsKHR if self.is_non_semantic(inst) => {}
                Op::ConstantSampler if self.kernel.is_some() => {
                    let [ty, id] = inst.words()?;
                    let (addressing, [normalized, filter]) =
                        (inst.enumerant(spirv::SamplerAddressingMode::from_u32)?, inst.words()?);
                    let (ty, sampler) =
                        (self.ty(ty)?, InlineSampler { addressing, normalized: normalized != 0, linear: filter != 0 });
                    require(matches!(self.types[ty].handle, Some(Handle::Sampler)), "a sampler has another type")?;
                    self.define(id, Item::InlineSampler(ty, sampler))?;
                }
                Op::TypeForwardPointer => self.declare_ahead(inst)?,
                Op::Nop | Op::Extension | Op::EntryPoint => {}
                op if op.is_debug() => {}
                op if op.is_annotation() => self.decorations.read(op, inst)?,
                op if op.is_type() => self.declare_type(op, inst)?,
                op if op.is_constant() || op == Op::Undef => {
                    let id = self.declare_constant(op, inst)?;
                    if self.decorations.get(id, Decoration::BuiltIn) == Some(BuiltIn::WorkgroupSize as u32) {
                        workgroup_size = Some(id);
                    }
                }
                _ => return Err(Cause::Invalid("this instruction belongs in a function")),
            }
        }
        let sized = modes.iter().any(|mode| mode.operands.first() == Some(&(ExecutionMode::LocalSize as u32)));
        modes.into_iter().try_for_each(|mode| self.execution_mode(mode))?;
        if self.kernel.is_some() {
            self.size_workgroup(sized);
        }
        self.place = None;
        if let Some(id) = workgroup_size {
            let size: [u64; 3] = self.constant_bits(id)?[..]
                .try_into()
                .map_err(|_| Cause::Mistyped { id, expected: "a vector of three integers" })?;
            self.shader.modes.workgroup_size = size.map(|extent| extent as u32);
        }
        require(!self.shader.modes.workgroup_size.contains(&0), "the workgroup is empty")
    }

    fn capability(&mut self, capability: Capability) -> Result<()> {
        let addressed: &[StorageClass] = match capability {
            _ if !CAPABILITIES.contains(&capability) => return Err(Cause::Capability(format!("{capability:?}"))),
            Capability::VariablePointersStorageBuffer => &[StorageClass::StorageBuffer],
            Capability::VariablePointers => &[StorageClass::StorageBuffer, StorageClass::Workgroup],
            Capability::WorkgroupMemoryExplicitLayoutKHR
            | Capability::WorkgroupMemoryExplicitLayout8BitAccessKHR
            | Capability::WorkgroupMemoryExplicitLayout16BitAccessKHR => &[StorageClass::Workgroup],
            _ => return Ok(()),
        };
        let known = &mut self.variable_pointers.classes;
        known.retain(|class| !addressed.contains(class));
        known.extend(addressed);
        self.has_addresses = true;
        Ok(())
    }

    fn import(&mut self, mut inst: Instruction) -> Result<()> {
        let id = inst.word()?;
        match inst.string()?.as_str() {
            "GLSL.std.450" => self.define(id, Item::Glsl),
            "OpenCL.std" if self.kernel.is_some() => self.define(id, Item::OpenCl),
            name if name.starts_with("NonSemantic.") || name.contains("DebugInfo") || name == "SPIRV.debug" => {
                self.define(id, Item::NonSemantic)
            }
            name => Err(unsupported("instruction set", name)),
        }
    }

    fn execution_mode(&mut self, mut inst: Instruction) -> Result<()> {
        use ExecutionMode::*;
        self.place = Some(inst.place);
        match inst.enumerant(ExecutionMode::from_u32)? {
            LocalSize => self.shader.modes.workgroup_size = inst.words()?,
            LocalSizeId => {
                for (axis, id) in inst.words::<3>()?.into_iter().enumerate() {
                    self.shader.modes.workgroup_size[axis] = self.constant_u32(id)?;
                }
            }
            EarlyFragmentTests => self.shader.modes.early_fragment_tests = true,
            OriginUpperLeft | DepthReplacing | DepthGreater | DepthLess | DepthUnchanged | StencilRefReplacingEXT => {}
            SignedZeroInfNanPreserve | FPFastMathDefault => self.all_exact = true,
            RoundingModeRTE | SubgroupUniformControlFlowKHR | ContractionOff | LocalSizeHint | VecTypeHint => {}
            mode => return self.primitive_mode(mode, inst),
        }
        Ok(())
    }
}
