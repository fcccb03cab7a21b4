//! Finds how widely each value is uniform, which loops diverge, and which values outlive the code that computes them.

use cranelift_entity::{EntitySet, SecondaryMap};
use cranepipe_ir::{
    AluOp, Block, Builtin, Exit, Function, Loop, Memory, Node, Op, Port, Scan, Shader, Slot, SubgroupOp, TextureKind,
    TextureOp, Value,
};
use rustc_hash::FxHashSet;

use crate::abi::LANES;

/// What a value is the same for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// It is computed once, in the preamble.
    #[default]
    Draw,
    /// The active lanes of a batch.
    Batch,
    Lane,
}

pub struct Analysis {
    scopes: SecondaryMap<Value, Scope>,
    divergent_loops: FxHashSet<*const Loop>,
    /// Used outside the preamble that computes it, or after a barrier, so it must be kept in memory.
    pub outlives: EntitySet<Value>,
    /// An operand of float arithmetic, which is best kept in a vector register.
    pub floats: EntitySet<Value>,
    /// The instruction after which a value is no longer needed, if there is one.
    pub last_user: SecondaryMap<Value, Option<Value>>,
    /// A vector of which more than the first component is used.
    pub several_used: EntitySet<Value>,
    pub barriers: bool,
    /// Discarded invocations must really stop. Otherwise they go on as helpers, which is cheaper.
    pub discard_stops: bool,
    /// Nothing in the shader writes buffers, so reads of them can move.
    pub buffers_are_constant: bool,
}

impl Analysis {
    pub fn new(shader: &Shader) -> Analysis {
        let function = shader.main();
        let mut analysis = Analysis {
            scopes: SecondaryMap::with_capacity(function.values.len()),
            divergent_loops: FxHashSet::default(),
            outlives: EntitySet::new(),
            floats: EntitySet::new(),
            last_user: SecondaryMap::with_capacity(function.values.len()),
            several_used: EntitySet::new(),
            barriers: false,
            discard_stops: false,
            buffers_are_constant: true,
        };
        function.body.for_each_node(&mut |node| analysis.survey(shader, node));
        while Spread::new(function, &mut analysis).run() {}
        let (defined_in, depths) = Default::default();
        Phases { function, analysis: &mut analysis, defined_in, phase: 0, depths, depth: 0 }.block(&function.body);
        analysis
    }

    fn survey(&mut self, shader: &Shader, node: &Node) {
        let function = shader.main();
        match node {
            Node::Inst(value) => match function[*value].op {
                Op::Barrier => self.barriers = shader.stage.has_barriers(),
                Op::Subgroup(_) => self.discard_stops = true,
                Op::Extract(1..) => _ = self.several_used.insert(function[*value].args[0]),
                Op::Write(Memory::Storage(_))
                | Op::WriteNarrow(Memory::Storage(_), _)
                | Op::Atomic(Memory::Storage(_), _)
                | Op::Fence => {
                    self.buffers_are_constant = false;
                }
                Op::Texture(op) if op.image.storage && op.image.dim == cranepipe_ir::Dim::Buffer => {
                    self.buffers_are_constant = false;
                }
                Op::Alu(op) if takes_floats(op) => {
                    for &operand in &function[*value].args {
                        self.floats.insert(operand);
                    }
                }
                _ => {}
            },
            Node::Loop(_) => self.discard_stops = true,
            Node::If(_) => {}
        }
    }

    pub fn scope(&self, value: Value) -> Scope {
        self.scopes[value]
    }

    /// Whether some lanes can leave the loop, or skip to its next iteration, while others do not.
    pub fn diverges(&self, repeat: &Loop) -> bool {
        self.divergent_loops.contains(&std::ptr::from_ref(repeat))
    }

    pub fn is_constant(&self, memory: Memory) -> bool {
        memory.is_read_only() || (matches!(memory, Memory::Storage(_)) && self.buffers_are_constant)
    }

    /// Whether a `Discard` in the block takes lanes out of the mask.
    pub fn stops_lanes(&self, function: &Function, block: &Block) -> bool {
        self.discard_stops && contains(function, block, Op::Discard)
    }

    /// The widest scope that an operation can have, whatever its operands.
    fn widest_scope(&self, op: Op) -> Scope {
        use Builtin::*;
        use TextureKind::{Levels, Samples, Size};
        match op {
            Op::Alu(_) | Op::Extract(_) | Op::BufferSize(_) => Scope::Draw,
            Op::Read(memory) if memory.is_per_lane() => Scope::Lane,
            Op::Read(memory) if self.is_constant(memory) => Scope::Draw,
            Op::Input(Port::Builtin(BaseVertex | BaseInstance | DrawIndex | ViewIndex | NumWorkgroups, _), ..) => {
                Scope::Draw
            }
            Op::Input(Port::Builtin(WorkgroupId | SubgroupId, _), ..) | Op::Vector => Scope::Batch,
            Op::Read(_) => Scope::Batch,
            Op::Texture(TextureOp { kind: Size | Levels | Samples, texture: Some(Slot::Bound(..)), .. }) => Scope::Draw,
            _ => Scope::Lane,
        }
    }
}

pub fn takes_floats(op: AluOp) -> bool {
    use AluOp::*;
    matches!(op, FAdd | FSub | FMul | FDiv | FFma | FNeg | FAbs | FMin | FMax | FSqrt | FFloor | FCeil | FTrunc)
        || matches!(op, FRoundEven | FEq | FNe | FLt | FLe | FToI)
}

pub fn contains(function: &Function, block: &Block, op: Op) -> bool {
    block.any_node(&mut |node| matches!(node, Node::Inst(value) if function[*value].op == op))
}

/// One sweep that narrows scopes. Sweeps repeat until nothing that a loop carries changes.
struct Spread<'a> {
    function: &'a Function,
    analysis: &'a mut Analysis,
    again: bool,
}

/// Where the exits of a block lead.
#[derive(Clone, Copy)]
struct Targets<'a> {
    results: &'a [Value],
    repeat: Option<&'a Loop>,
    /// Only some of the loop's lanes get here.
    divergent: bool,
}

impl<'a> Spread<'a> {
    fn new(function: &'a Function, analysis: &'a mut Analysis) -> Spread<'a> {
        Spread { function, analysis, again: false }
    }

    fn run(mut self) -> bool {
        self.block(&self.function.body, Targets { results: &[], repeat: None, divergent: false });
        self.again
    }

    fn narrow(&mut self, value: Value, scope: Scope) -> bool {
        let changed = scope > self.analysis.scopes[value];
        if changed {
            self.analysis.scopes[value] = scope;
        }
        changed
    }

    fn flow(&mut self, phis: &[Value], values: &[Value]) -> bool {
        let mut changed = false;
        for (&phi, &value) in phis.iter().zip(values) {
            changed |= self.narrow(phi, self.analysis.scope(value).max(Scope::Batch));
        }
        changed
    }

    fn narrow_all(&mut self, phis: &[Value], scope: Scope) -> bool {
        phis.iter().fold(false, |changed, &phi| self.narrow(phi, scope) | changed)
    }

    fn diverge(&mut self, repeat: Option<&Loop>) {
        if let Some(repeat) = repeat
            && self.analysis.divergent_loops.insert(repeat)
        {
            self.narrow_all(&repeat.results, Scope::Lane);
            if repeat.body.count_exits(Exit::is_continue) > 1 {
                self.again |= self.narrow_all(&repeat.params, Scope::Lane);
            }
        }
    }

    fn block(&mut self, block: &Block, targets: Targets) {
        for node in &block.nodes {
            match node {
                Node::Inst(value) => self.inst(*value),
                Node::If(branch) => {
                    let divergent = self.analysis.scope(branch.condition) == Scope::Lane;
                    let merges = divergent && branch.branches().iter().all(|block| block.yields());
                    self.narrow_all(&branch.results, if merges { Scope::Lane } else { Scope::Batch });
                    for block in branch.branches() {
                        self.block(
                            block,
                            Targets { results: &branch.results, divergent: divergent || targets.divergent, ..targets },
                        );
                    }
                }
                Node::Loop(repeat) => {
                    self.flow(&repeat.params, &repeat.inits);
                    self.narrow_all(&repeat.results, Scope::Batch);
                    if self.analysis.stops_lanes(self.function, &repeat.body) {
                        self.diverge(Some(repeat));
                    }
                    self.block(&repeat.body, Targets { results: &[], repeat: Some(repeat), divergent: false });
                }
            }
        }
        match (&block.exit, targets.repeat) {
            (Exit::Yield(values), _) => drop(self.flow(targets.results, values)),
            (Exit::Break(values), Some(repeat)) => drop(self.flow(&repeat.results, values)),
            (Exit::Continue(values), Some(repeat)) => self.again |= self.flow(&repeat.params, values),
            _ => {}
        }
        if targets.divergent && (block.exit.is_break() || block.exit.is_continue()) {
            self.diverge(targets.repeat);
        }
    }

    fn inst(&mut self, value: Value) {
        let inst = &self.function[value];
        let scope = match inst.op {
            Op::Subgroup(SubgroupOp::ReadFirst | SubgroupOp::Ballot) => Scope::Batch,
            Op::Subgroup(SubgroupOp::Combine(_, Scan::Reduce(cluster))) if usize::from(cluster) >= LANES => {
                Scope::Batch
            }
            Op::Subgroup(SubgroupOp::Shuffle) => self.analysis.scope(inst.args[1]).max(Scope::Batch),
            op => {
                inst.args.iter().fold(self.analysis.widest_scope(op), |scope, &arg| scope.max(self.analysis.scope(arg)))
            }
        };
        self.narrow(value, scope);
    }
}

/// Numbers the stretches of code that run without a barrier in between, and marks values that are used in another.
/// On the way it finds their last users.
struct Phases<'a> {
    function: &'a Function,
    analysis: &'a mut Analysis,
    defined_in: SecondaryMap<Value, u32>,
    phase: u32,
    /// How many loops are around each value, and around the current place.
    depths: SecondaryMap<Value, u32>,
    depth: u32,
}

impl Phases<'_> {
    fn define(&mut self, values: &[Value]) {
        values.iter().for_each(|&value| self.depths[value] = self.depth);
        if self.analysis.barriers {
            values.iter().for_each(|&value| self.defined_in[value] = self.phase);
        }
    }

    fn read(&mut self, values: &[Value]) {
        for &value in values {
            self.analysis.last_user[value] = None;
            if self.analysis.scope(value) == Scope::Draw || self.defined_in[value] != self.phase {
                self.analysis.outlives.insert(value);
            }
        }
    }

    fn block(&mut self, block: &Block) {
        for node in &block.nodes {
            match node {
                Node::Inst(value) if self.analysis.scope(*value) == Scope::Draw => {}
                Node::Inst(value) => {
                    self.read(&self.function[*value].args);
                    for &operand in
                        self.function[*value].args.iter().filter(|&&operand| self.depths[operand] == self.depth)
                    {
                        self.analysis.last_user[operand] = Some(*value);
                    }
                    self.phase += u32::from(self.analysis.barriers && self.function[*value].op == Op::Barrier);
                    self.define(&[*value]);
                }
                Node::If(branch) => {
                    self.read(&[branch.condition]);
                    branch.branches().into_iter().for_each(|block| self.block(block));
                }
                Node::Loop(repeat) => {
                    self.read(&repeat.inits);
                    self.phase +=
                        u32::from(self.analysis.barriers && contains(self.function, &repeat.body, Op::Barrier));
                    self.depth += 1;
                    self.define(&repeat.params);
                    self.block(&repeat.body);
                    self.depth -= 1;
                }
            }
            self.define(node.results());
        }
        self.read(block.exit.values());
    }
}
