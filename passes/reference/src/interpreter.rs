//! Runs one invocation at a time, as a subgroup and a quad of its own. Undefined values are zero.

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use cranepipe_ir::{
    AluOp, AtomicOp, Binding, Block, Builtin, DataType, Exit, Function, Initializer, Inst, Interface, Memory, Mode,
    Node, Op, Pointee, Port, Scalar, Shader, Slot, Source, SubgroupOp, TextureKind, Type, Value,
};
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::{SmallVec, smallvec};

use crate::memory::{Pointer, Space, size};

/// What a shader can see and change.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Machine {
    /// Missing ports read as zero.
    pub inputs: BTreeMap<Port, u32>,
    /// Zeros are left out, so that an output of zero equals one that was never written.
    pub outputs: BTreeMap<Port, u32>,
    /// By their binding and their index in it.
    pub buffers: BTreeMap<(Binding, u32), Vec<u8>>,
    pub push_constants: Vec<u8>,
    pub discarded: bool,
}

/// What every texture operation gives: a number in [0, 1) that depends on the descriptors and the coordinates.
pub fn texel(descriptors: &[(Binding, u32)], coordinates: &[u64], component: u8) -> f32 {
    (FxBuildHasher.hash_one((descriptors, coordinates, component)) % 251) as f32 / 256.0
}

impl Machine {
    pub fn run(&mut self, shader: &Shader) {
        let mut invocation =
            Invocation { shader, machine: self, memories: FxHashMap::default(), spares: FxHashMap::default() };
        let sizes = [(Memory::Private, shader.private_bytes), (Memory::Shared, shader.shared_bytes)];
        invocation.memories.extend(sizes.map(|(memory, bytes)| (Space::Other(memory), vec![0; bytes as usize])));
        invocation.memories.insert(Space::Other(Memory::Constant), shader.constant_data.clone());
        for (id, variable) in &shader.variables {
            invocation.memories.insert(Space::Variable(id), vec![0; size(&shader.types, variable.ty) as usize]);
            for (component, bits) in
                variable.initializer.iter().flat_map(|value| Pointer::to(shader, id).components(shader, value))
            {
                invocation.store(component, &[bits]);
            }
        }
        for (component, port) in ports(shader, Mode::Input) {
            let bits = invocation.input(port);
            invocation.store(component, &[bits]);
        }
        invocation.call(shader.main(), Vec::new());
        for (component, port) in ports(shader, Mode::Output) {
            let bits = invocation.load(component)[0];
            invocation.machine.outputs.entry(port).or_insert(bits as u32);
        }
        self.outputs.retain(|_, bits| *bits != 0 && !self.discarded);
    }
}

/// The components of the inputs or outputs, which have at most 32 bits.
fn ports(shader: &Shader, mode: Mode) -> Vec<(Pointer, Port)> {
    fn walk(shader: &Shader, pointer: Pointer, next: &mut Option<Interface>, found: &mut Vec<(Pointer, Port)>) {
        let Pointee::Data(ty) = pointer.pointee else { return };
        let first = *next;
        for (index, part) in pointer.parts(shader).into_iter().enumerate() {
            match (&shader.types[ty], next.as_mut().map(|interface| &mut interface.port)) {
                (DataType::Numeric { .. }, Some(port)) => {
                    found.push((part, *port));
                    *port = port.advanced(1);
                }
                (DataType::Struct { members }, _) => {
                    *next = members[index].interface.or(*next);
                    walk(shader, part, next, found);
                }
                _ => walk(shader, part, next, found),
            }
        }
        if let (DataType::Numeric { .. }, Some(first @ Interface { port: Port::Location { .. }, .. })) =
            (&shader.types[ty], first)
        {
            *next = Some(Interface { port: first.port.advanced(4), ..first });
        }
    }
    let mut found = Vec::new();
    for (id, variable) in shader.variables.iter().filter(|(_, variable)| variable.mode == mode) {
        walk(shader, Pointer::to(shader, id), &mut variable.interface.clone(), &mut found);
    }
    found
}

type Components = SmallVec<[u64; 4]>;

#[derive(Clone, Debug)]
enum Datum {
    Bits(Components),
    Deref(Pointer),
}

impl Datum {
    fn bits(&self) -> &[u64] {
        if let Datum::Bits(bits) = self { bits } else { &[] }
    }

    fn word(&self) -> u32 {
        self.bits()[0] as u32
    }

    fn pointer(&self) -> Pointer {
        if let Datum::Deref(pointer) = self { *pointer } else { panic!("not a deref") }
    }
}

struct Frame<'a> {
    function: &'a Function,
    values: FxHashMap<Value, Datum>,
}

impl Frame<'_> {
    fn get(&self, values: &[Value]) -> Vec<Datum> {
        let one = |value: &Value| match self.function[*value] {
            Inst { op: Op::Constant(bits), .. } => Datum::Bits(smallvec![bits]),
            Inst { op: Op::Undef, ty, .. } => Datum::Bits(smallvec![0; ty.components.into()]),
            _ => self.values[value].clone(),
        };
        values.iter().map(one).collect()
    }

    fn set(&mut self, phis: &[Value], data: Vec<Datum>) {
        self.values.extend(phis.iter().copied().zip(data));
    }
}

struct Invocation<'a> {
    shader: &'a Shader,
    machine: &'a mut Machine,
    memories: FxHashMap<Space, Vec<u8>>,
    spares: FxHashMap<Slot, (Binding, u32)>,
}

impl<'a> Invocation<'a> {
    /// Gives nothing if the invocation has ended.
    fn call(&mut self, function: &'a Function, arguments: Vec<Datum>) -> Option<Datum> {
        let mut frame = Frame { function, values: FxHashMap::default() };
        frame.set(&function.params, arguments);
        let exit = self.block(&mut frame, &function.body)?;
        Some(frame.get(exit.values()).pop().unwrap_or(Datum::Bits(smallvec![])))
    }

    fn block(&mut self, frame: &mut Frame<'a>, block: &'a Block) -> Option<&'a Exit> {
        for node in &block.nodes {
            let (exit, results) = match node {
                &Node::Inst(value) => {
                    let inst = &frame.function[value];
                    let result = self.inst(frame.function, inst, &frame.get(&inst.args))?;
                    frame.values.insert(value, result);
                    continue;
                }
                Node::If(branch) => {
                    let holds = frame.get(&[branch.condition])[0].word() != 0;
                    match self.block(frame, branch.branches()[usize::from(!holds)])? {
                        exit @ Exit::Yield(_) => (exit, &branch.results),
                        exit => return Some(exit),
                    }
                }
                Node::Loop(repeat) => {
                    let mut passed = &repeat.inits;
                    loop {
                        frame.set(&repeat.params, frame.get(passed));
                        match self.block(frame, &repeat.body)? {
                            Exit::Continue(values) => passed = values,
                            exit @ Exit::Break(_) => break (exit, &repeat.results),
                            exit => return Some(exit),
                        }
                    }
                }
            };
            frame.set(results, frame.get(exit.values()));
        }
        assert!(block.exit != Exit::Unreachable, "an unreachable place was reached");
        Some(&block.exit)
    }

    fn inst(&mut self, function: &Function, inst: &Inst, args: &[Datum]) -> Option<Datum> {
        let shader = self.shader;
        let each = 0..usize::from(inst.ty.components);
        let space = |memory| match memory {
            Memory::Uniform(binding) | Memory::Storage(binding) => Space::Buffer(binding, args[args.len() - 1].word()),
            _ => Space::Other(memory),
        };
        let at = |offset: &Datum, bits: u8, component: usize| {
            offset.word().wrapping_add(u32::from(bits / 8) * component as u32)
        };
        Some(Datum::Bits(match inst.op {
            Op::Move | Op::Subgroup(SubgroupOp::ReadFirst | SubgroupOp::Shuffle | SubgroupOp::Ballot) => {
                return Some(args[0].clone());
            }
            Op::Call(callee) => return self.call(&shader.functions[callee], args.to_vec()),
            Op::Variable(variable) => return Some(Datum::Deref(Pointer::to(shader, variable))),
            Op::Member(index) => return Some(Datum::Deref(args[0].pointer().part(shader, index))),
            Op::Element => return Some(Datum::Deref(args[0].pointer().part(shader, args[1].word()))),
            Op::Alu(op) => {
                let operand = |index: usize, component: usize| Scalar {
                    size: function[inst.args[index]].ty.bits,
                    bits: args[index].bits()[component],
                };
                each.map(|component| evaluate(op, inst.ty.bits, (0..args.len()).map(|index| operand(index, component))))
                    .collect()
            }
            Op::Double(op) => {
                let join = |words: &[Datum]| Scalar {
                    size: 32 * words.len() as u8,
                    bits: words.iter().rfold(0, |high, low| high << 32 | low.bits()[0]),
                };
                let bits = evaluate(op, inst.ty.bits * inst.ty.components, args.chunks(2).map(join));
                each.map(|word| bits >> (32 * word) & 0xffff_ffff).collect()
            }
            Op::Vector => args.iter().map(|arg| arg.bits()[0]).collect(),
            Op::Extract(component) => smallvec![args[0].bits()[usize::from(component)]],
            Op::Load | Op::InterpolateAtCentroid | Op::InterpolateAtSample | Op::InterpolateAtOffset => {
                self.load(args[0].pointer())
            }
            Op::Store => self.store(args[0].pointer(), args[1].bits()),
            Op::Copy => {
                let bits = self.load(args[1].pointer());
                self.store(args[0].pointer(), &bits)
            }
            Op::DerefAtomic(op) => {
                let pointer = args[0].pointer();
                self.atomic(op, pointer.space(shader), pointer.offset, inst.ty, &args[1..])
            }
            Op::ArrayLength => {
                let (array, bytes) = (args[0].pointer(), self.bytes(args[0].pointer().space(shader)).len() as u32);
                smallvec![(bytes.saturating_sub(array.offset) / (array.part(shader, 1).offset - array.offset)).into()]
            }
            Op::Read(memory) => {
                each.map(|index| self.read(space(memory), at(&args[0], inst.ty.bits, index), inst.ty)).collect()
            }
            Op::Write(memory) => {
                let ty = function[inst.args[0]].ty;
                args[0]
                    .bits()
                    .iter()
                    .enumerate()
                    .for_each(|(index, &bits)| self.write(space(memory), at(&args[1], ty.bits, index), ty, bits));
                smallvec![]
            }
            Op::WriteNarrow(memory, bits) => {
                self.write(space(memory), args[1].word(), Type::scalar(bits), args[0].bits()[0]);
                smallvec![]
            }
            Op::Atomic(memory, op) => {
                let offset = args[1 + usize::from(op == AtomicOp::CompareExchange)].word();
                self.atomic(op, space(memory), offset, inst.ty, args)
            }
            Op::BufferSize(memory) => smallvec![self.bytes(space(memory)).len() as u64],
            Op::Input(port, ..) => smallvec![self.input(port)],
            Op::Output(port) => {
                self.machine.outputs.insert(port, args[0].word());
                smallvec![]
            }
            Op::Rebind(slot, binding) => {
                self.spares.insert(slot, (binding, args[0].word()));
                smallvec![]
            }
            Op::Texture(texture) => {
                assert!(
                    !matches!(texture.kind, TextureKind::Write | TextureKind::Atomic(_)),
                    "images cannot be written"
                );
                let operand = |source| texture.sources.position(source).map(|position| &args[position]);
                let by_deref = [Source::Texture, Source::Sampler].into_iter().filter_map(operand).map(Datum::pointer);
                let by_deref = by_deref
                    .filter_map(|pointer| Some((shader.variables[pointer.variable].binding?, pointer.descriptor)));
                let by_slot = texture.slots().map(|slot| {
                    if let Slot::Bound(binding, index) = slot { (binding, index) } else { self.spares[&slot] }
                });
                let descriptors: Vec<_> = by_deref.chain(by_slot).collect();
                let coordinates = operand(Source::Coord).map_or(&[][..], Datum::bits);
                each.map(|component| texel(&descriptors, coordinates, component as u8).to_bits().into()).collect()
            }
            Op::Discard | Op::Demote => {
                self.machine.discarded |= args[0].word() != 0;
                return (!self.machine.discarded).then_some(Datum::Bits(smallvec![]));
            }
            Op::Derivative { .. } | Op::IsHelper | Op::Barrier | Op::Fence => each.map(|_| 0).collect(),
            op => panic!("{op:?} needs more than one invocation"),
        }))
    }

    fn input(&self, port: Port) -> u64 {
        let given = |port| self.machine.inputs.get(&port).copied().unwrap_or(0);
        u64::from(match port {
            Port::Builtin(Builtin::GlobalInvocationId, axis) => {
                let first = given(Port::Builtin(Builtin::WorkgroupId, axis))
                    * self.shader.modes.workgroup_size[usize::from(axis)];
                first + given(Port::Builtin(Builtin::LocalInvocationId, axis))
            }
            _ => given(port),
        })
    }

    fn bytes(&mut self, space: Space) -> &mut [u8] {
        match space {
            Space::Buffer(binding, index) => self.machine.buffers.get_mut(&(binding, index)),
            Space::Other(Memory::PushConstant) => Some(&mut self.machine.push_constants),
            _ => self.memories.get_mut(&space),
        }
        .map_or(&mut [], |bytes| bytes)
    }

    /// Empty if it is out of bounds. A boolean takes a word.
    fn cell(&mut self, space: Space, offset: u32, ty: Type) -> &mut [u8] {
        let length = if ty.bits == 1 { 4 } else { usize::from(ty.bits / 8) };
        self.bytes(space).get_mut(offset as usize..offset as usize + length).unwrap_or_default()
    }

    fn read(&mut self, space: Space, offset: u32, ty: Type) -> u64 {
        let bits = self.cell(space, offset, ty).iter().rfold(0, |high, &low| high << 8 | u64::from(low));
        if ty.bits == 1 { u64::from(bits != 0) } else { bits }
    }

    fn write(&mut self, space: Space, offset: u32, ty: Type, bits: u64) {
        self.cell(space, offset, ty).iter_mut().zip(bits.to_le_bytes()).for_each(|(byte, new)| *byte = new);
    }

    fn cells(&self, pointer: Pointer) -> Vec<(Space, u32, Type)> {
        let cell = |(part, _): (Pointer, u64)| {
            Some((part.space(self.shader), part.offset, self.shader.types.loaded(part.pointee)?))
        };
        pointer.components(self.shader, &Initializer::Zero).into_iter().filter_map(cell).collect()
    }

    fn load(&mut self, pointer: Pointer) -> Components {
        self.cells(pointer).into_iter().map(|(space, offset, ty)| self.read(space, offset, ty)).collect()
    }

    fn store(&mut self, pointer: Pointer, bits: &[u64]) -> Components {
        self.cells(pointer)
            .into_iter()
            .zip(bits)
            .for_each(|((space, offset, ty), &bits)| self.write(space, offset, ty, bits));
        smallvec![]
    }

    fn atomic(&mut self, op: AtomicOp, space: Space, offset: u32, ty: Type, operands: &[Datum]) -> Components {
        let (words, ty) = (ty.components, Type::scalar(ty.bits * ty.components));
        let operand = |index: usize| operands[index].bits().iter().rfold(0, |high, &low| high << 32 | low);
        let (old, data) = (self.read(space, offset, ty), operand(0));
        let combine = |op| evaluate(op, ty.bits, [old, data].into_iter().map(|bits| Scalar { size: ty.bits, bits }));
        let new = match op {
            AtomicOp::CompareExchange if old == operand(1) => data,
            AtomicOp::Load | AtomicOp::CompareExchange => old,
            AtomicOp::Exchange => data,
            AtomicOp::IAdd => combine(AluOp::IAdd),
            AtomicOp::IMin => combine(AluOp::IMin),
            AtomicOp::IMax => combine(AluOp::IMax),
            AtomicOp::UMin => combine(AluOp::UMin),
            AtomicOp::UMax => combine(AluOp::UMax),
            AtomicOp::And => combine(AluOp::And),
            AtomicOp::Or => combine(AluOp::Or),
            AtomicOp::Xor => combine(AluOp::Xor),
            AtomicOp::FAdd => combine(AluOp::FAdd),
            AtomicOp::FMin => combine(AluOp::FMin),
            AtomicOp::FMax => combine(AluOp::FMax),
        };
        self.write(space, offset, ty, new);
        if words == 1 { smallvec![old] } else { smallvec![old & 0xffff_ffff, old >> 32] }
    }
}

/// The transcendental functions are the host's, so a shader with them agrees with its lowered form only closely.
pub fn evaluate(op: AluOp, size: u8, operands: impl Iterator<Item = Scalar>) -> u64 {
    let operands: SmallVec<[Scalar; 3]> = operands.collect();
    let by_host = || match (op, operands[0].float()) {
        (AluOp::FSin, x) => x.sin(),
        (AluOp::FCos, x) => x.cos(),
        (AluOp::FExp2, x) => x.exp2(),
        (AluOp::FLog2, x) => x.log2(),
        (_, x) => x.powf(operands[1].float()),
    };
    op.evaluate(size, &operands).unwrap_or_else(|| Scalar::of(size, by_host())).bits
}
