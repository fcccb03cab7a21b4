//! The types of each operation's operands and result.

use smallvec::SmallVec;

use super::{Result, Verifier, ensure};
use crate::{
    AtomicOp, DataType, Exit, Function, Memory, Op, Pointee, Shape, Source, SubgroupOp, TextureKind, TextureOp, Type,
    Value,
};

type Signature = (SmallVec<[Type; 8]>, Type);

impl Verifier<'_> {
    pub(super) fn check_types(&mut self, value: Value) -> Result {
        let inst = &self.function[value];
        let actual = inst.args.iter().map(|&arg| self.function[arg].ty);
        if let Op::Alu(op) = inst.op {
            let info = op.info();
            let sized = actual.clone().nth(op.sized_operand()).ok_or("too few operands")?;
            let result = if info.result == Shape::Chosen { Type { bits: inst.ty.bits, ..sized } } else { sized };
            let fits = |shape: &Shape, ty: Type, sized| ty == shape.of(sized) && shape.allows(ty.bits);
            let holds = info.operands.len() == inst.args.len()
                && info.operands.iter().zip(actual).all(|(shape, ty)| fits(shape, ty, sized))
                && fits(&info.result, inst.ty, result);
            return ensure(holds, "wrong types");
        }
        let (operands, result) = self.signature(value)?;
        ensure(actual.eq(operands) && result == inst.ty, "wrong types")?;
        self.check_derefs(value)
    }

    /// The types that the instruction must have. Those that it may choose are taken from it.
    fn signature(&self, value: Value) -> Result<Signature> {
        const WORD: Type = Type::B32;
        const DEREF: Type = Type::DEREF;
        const VOID: Type = Type::VOID;
        let inst = &self.function[value];
        let data = |ty: Type| if ty.bits == 0 { WORD } else { ty };
        let arg = |index: usize| data(inst.args.get(index).map_or(VOID, |&arg| self.function[arg].ty));
        let own = data(inst.ty);
        let of = |operands: &[Type], result| (SmallVec::from_slice(operands), result);
        let with_index = |memory: Memory, (mut operands, result): Signature| {
            operands.extend(memory.is_buffer().then_some(WORD));
            (operands, result)
        };
        let scalar = own.component();
        Ok(match inst.op {
            Op::Constant(_) | Op::Undef | Op::Phi | Op::Alu(_) => return Err("not an instruction".to_owned()),
            Op::Double(op) => {
                let result = if op.info().result == Shape::Bool { Type::BOOL } else { Type::vector(32, 2) };
                (SmallVec::from_elem(WORD, 2 * op.info().operands.len()), result)
            }
            Op::Move => of(&[inst.ty], inst.ty),
            Op::Vector => (SmallVec::from_elem(scalar, own.components.max(2).into()), own),
            Op::Extract(component) => {
                ensure(component < arg(0).components, "no such component")?;
                of(&[arg(0)], arg(0).component())
            }
            Op::Call(id) => {
                let callee = self.shader.functions.get(id).ok_or("no such function")?;
                ensure(returns_only(callee, &callee.body, inst.ty), "the function returns another type")?;
                (callee.params.iter().map(|&param| callee[param].ty).collect(), inst.ty)
            }
            Op::Variable(_) => of(&[], DEREF),
            Op::Member(_) => of(&[DEREF], DEREF),
            Op::Element => of(&[DEREF, WORD], DEREF),
            Op::Load | Op::InterpolateAtCentroid => of(&[DEREF], own),
            Op::Store => of(&[DEREF, arg(1)], VOID),
            Op::Copy => of(&[DEREF, DEREF], VOID),
            Op::DerefAtomic(AtomicOp::CompareExchange) => of(&[DEREF, scalar, scalar], scalar),
            Op::DerefAtomic(_) => of(&[DEREF, scalar], scalar),
            Op::ArrayLength => of(&[DEREF], WORD),
            Op::InterpolateAtSample => of(&[DEREF, WORD], own),
            Op::InterpolateAtOffset => of(&[DEREF, Type::vector(arg(1).bits.max(16), 2)], own),
            Op::Read(memory) => with_index(memory, of(&[WORD], own)),
            Op::Write(memory) | Op::WriteNarrow(memory, _) | Op::Atomic(memory, _) if memory.is_read_only() => {
                return Err("the memory is read-only".to_owned());
            }
            Op::Write(memory) => with_index(memory, of(&[arg(0), WORD], VOID)),
            Op::WriteNarrow(memory, bits) => {
                ensure(matches!(bits, 8 | 16) && !memory.is_per_lane(), "no such write")?;
                with_index(memory, of(&[WORD, WORD], VOID))
            }
            Op::Atomic(memory, op) => {
                let data = if own == Type::vector(32, 2) { own } else { scalar };
                let operands = &[data, data, WORD][usize::from(op != AtomicOp::CompareExchange)..];
                with_index(memory, of(operands, data))
            }
            Op::BufferSize(_) => of(&[WORD], WORD),
            Op::Input(..) => of(&[], WORD),
            Op::Output(_) | Op::Rebind(..) => of(&[WORD], VOID),
            Op::Texture(texture) => texture_signature(&texture, own, arg)?,
            Op::Derivative { .. } | Op::Subgroup(SubgroupOp::ReadFirst | SubgroupOp::Combine(..)) => of(&[own], own),
            Op::Discard | Op::Demote => of(&[Type::BOOL], VOID),
            Op::IsHelper => of(&[], Type::BOOL),
            Op::Barrier | Op::Fence | Op::EmitVertex(_) | Op::EndPrimitive(_) => of(&[], VOID),
            Op::Subgroup(SubgroupOp::Ballot) => of(&[Type::BOOL], WORD),
            Op::Subgroup(SubgroupOp::Shuffle) => of(&[own, WORD], own),
        })
    }

    fn check_derefs(&mut self, value: Value) -> Result {
        let (inst, types) = (&self.function[value], &self.shader.types);
        if let Op::Variable(id) = inst.op {
            self.pointees[value] = Some(Pointee::Data(self.shader.variables.get(id).ok_or("no such variable")?.ty));
        }
        if let Op::Texture(texture) = inst.op {
            return texture.sources.iter().zip(&inst.args).try_for_each(|(source, &arg)| {
                let data = match self.pointees[arg] {
                    Some(Pointee::Data(ty)) => Some(&types[ty]),
                    Some(Pointee::Component(_)) => None,
                    None => return Ok(()),
                };
                match (source, data) {
                    (_, Some(DataType::SampledImage(_))) => Ok(()),
                    (Source::Sampler, _) => ensure(data == Some(&DataType::Sampler), "the sampler is not a sampler"),
                    _ => ensure(matches!(data, Some(DataType::Image(_))), "the texture is not an image"),
                }
            });
        }
        let Some(pointee) = inst.args.first().and_then(|&deref| self.pointees[deref]) else { return Ok(()) };
        let accessed = match inst.op {
            Op::Member(_) | Op::Element => {
                self.pointees[value] = Some(types.part(pointee, &inst.op).ok_or("no such part")?);
                return Ok(());
            }
            Op::Move => {
                self.pointees[value] = Some(pointee);
                return Ok(());
            }
            Op::Copy => {
                let alike = match (pointee, self.pointees[inst.args[1]]) {
                    (Pointee::Data(to), Some(Pointee::Data(from))) => types.same_shape(to, from),
                    (to, from) => from.is_none_or(|from| types.loaded(to) == types.loaded(from)),
                };
                return ensure(alike, "the two sides differ in shape");
            }
            Op::Call(_) | Op::ArrayLength => return Ok(()),
            Op::Store => self.function[inst.args[1]].ty,
            _ => inst.ty,
        };
        ensure(types.loaded(pointee) == Some(accessed), "the variable has another type")
    }
}

fn returns_only(function: &Function, block: &crate::Block, ty: Type) -> bool {
    let nested = block.nodes.iter().flat_map(|node| node.blocks()).all(|block| returns_only(function, block, ty));
    nested && !matches!(block.exit, Exit::Return(value) if value.map_or(Type::VOID, |value| function[value].ty) != ty)
}

fn texture_signature(texture: &TextureOp, own: Type, arg: impl Fn(usize) -> Type) -> Result<Signature> {
    let has = |source| texture.sources.contains(source);
    let (filtered, addressed, result) = match texture.kind {
        TextureKind::Sample if has(Source::Reference) => (true, true, Type::B32),
        TextureKind::Sample | TextureKind::Gather(_) => (true, true, Type::vector(32, 4)),
        TextureKind::QueryLod => (true, true, Type::vector(32, 2)),
        TextureKind::Fetch => (false, true, Type::vector(32, 4)),
        TextureKind::Write => (false, true, Type::VOID),
        TextureKind::Atomic(_) => (false, true, Type::B32),
        TextureKind::Size => (false, false, Type::vector(32, own.components.min(4))),
        TextureKind::Levels | TextureKind::Samples => (false, false, Type::B32),
    };
    ensure(has(Source::Texture) != texture.texture.is_some(), "it needs either a deref or a slot for its texture")?;
    ensure(!filtered || has(Source::Sampler) != texture.sampler.is_some(), "it needs a sampler")?;
    ensure(addressed == has(Source::Coord) && has(Source::Ddx) == has(Source::Ddy), "an operand is missing")?;
    let dimensions = texture.image.dim.coordinates();
    let operands = texture.sources.iter().enumerate().map(|(index, source)| match source {
        Source::Texture | Source::Sampler => Type::DEREF,
        Source::Coord | Source::Offset => Type::vector(32, arg(index).components.clamp(dimensions, 4)),
        Source::Ddx | Source::Ddy => Type::vector(32, dimensions),
        Source::Data => Type::vector(32, arg(index).components.min(4)),
        _ => Type::B32,
    });
    Ok((operands.collect(), result))
}
