//! Copy propagation and dead writes for what stays in memory, within each run of straight code.
//!
//! ```text
//! write %a, %at; %b = read %at   =>   write %a, %at; %b = %a
//! write %a, %at; write %b, %at   =>   write %b, %at
//! ```
//!
//! A write to a buffer is not forwarded, since one out of bounds must not be read back.

use cranepipe_ir::{Class, Function, Memory, Node, Op, Shader, Type, Value};

use crate::Context;
use crate::analysis::induction::split_addend;
use crate::control::move_into;

/// How many earlier accesses are remembered.
const WINDOW: usize = 32;

#[derive(Clone, Copy, PartialEq)]
struct Range {
    memory: Memory,
    descriptor: Option<Value>,
    /// Absent if the offset is constant.
    base: Option<Value>,
    start: u32,
    ty: Type,
}

impl Range {
    fn of(function: &Function, memory: Memory, address: &[Value], ty: Type) -> Range {
        let (base, addend) = split_addend(function, address[0]);
        let (base, start) =
            function.as_constant(base).map_or((Some(base), addend as u32), |offset| (None, offset as u32));
        Range { memory, descriptor: address.get(1).copied(), base, start, ty }
    }

    fn may_overlap(&self, other: &Range) -> bool {
        let reaches = |a: &Range, b: &Range| {
            b.start.wrapping_sub(a.start) < u32::from(a.ty.bits / 8) * u32::from(a.ty.components)
        };
        if (self.memory, self.descriptor, self.base) == (other.memory, other.descriptor, other.base) {
            return reaches(self, other) || reaches(other, self);
        }
        self.memory == other.memory || self.memory.is_buffer() && other.memory.is_buffer()
    }
}

struct Access {
    range: Range,
    /// What a read of the range would give.
    holds: Option<Value>,
    /// The position of the write, until something may have seen it.
    unseen: Option<usize>,
}

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    let function = shader.main_mut();
    if !function.any_op(|op| matches!(op, Op::Write(_))) {
        return false;
    }
    let mut body = std::mem::take(&mut function.body);
    let mut changed = false;
    body.for_each_block_mut(&mut |block| changed |= forward(function, &mut block.nodes));
    function.body = body;
    changed
}

fn forward(function: &mut Function, nodes: &mut Vec<Node>) -> bool {
    let (mut known, mut dead, mut forwarded) = (Vec::<Access>::new(), Vec::new(), false);
    for (position, node) in nodes.iter().enumerate() {
        let &Node::Inst(value) = node else {
            known.clear();
            continue;
        };
        let inst = &function[value];
        match inst.op {
            Op::Read(memory) if !memory.is_read_only() => {
                let range = Range::of(function, memory, &inst.args, inst.ty);
                if let Some(held) = known.iter().filter(|access| access.range == range).find_map(|access| access.holds)
                {
                    move_into(function, value, held);
                    forwarded = true;
                    continue;
                }
                known
                    .iter_mut()
                    .filter(|access| access.range.may_overlap(&range))
                    .for_each(|access| access.unseen = None);
                known.push(Access { range, holds: Some(value), unseen: None });
            }
            Op::Write(memory) => {
                let range = Range::of(function, memory, &inst.args[1..], function[inst.args[0]].ty);
                dead.extend(known.iter().filter(|access| access.range == range).filter_map(|access| access.unseen));
                known.retain(|access| !access.range.may_overlap(&range));
                known.push(Access {
                    range,
                    holds: (!memory.is_buffer()).then_some(inst.args[0]),
                    unseen: Some(position),
                });
            }
            op if op.class() > Class::Pinned => known.clear(),
            _ => {}
        }
        if known.len() > WINDOW {
            known.remove(0);
        }
    }
    dead.sort_unstable();
    let mut positions = 0..;
    nodes.retain(|_| positions.next().is_some_and(|position| dead.binary_search(&position).is_err()));
    forwarded || !dead.is_empty()
}
