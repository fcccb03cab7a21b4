//! Turns local variables into SSA values.
//!
//! ```text
//! store %x, 1; if %c { store %x, 2 }; %a = load %x   =>   %a = if %c { yield 2 } else { yield 1 }
//! ```
//!
//! Structs, arrays and vectors are split into their components, and each component is decided on its own: only an array
//! that is indexed at run time stays in memory, not the struct around it.

use cranelift_entity::SecondaryMap;
use cranepipe_ir::{Block, Builder, Exit, Function, If, Loop, Node, Op, Shader, Type, Value, Values, VariableId};

use crate::Context;
use crate::analysis::layout::{Layout, component_words, is_local};
use crate::control::move_into;
use crate::limits::{PHI_OPERANDS, is_overgrown};

/// A larger variable stays in memory.
pub const MAX_WORDS: u32 = 4096;

/// One component of one variable.
type Slot = u32;

pub fn run(shader: &mut Shader, context: &mut Context) -> bool {
    let Some(survey) = Survey::of(shader) else { return false };
    let function = shader.main_mut();
    let mut body = std::mem::take(&mut function.body);
    let slots = survey.pinned.len();
    let mut renamer = Renamer {
        function,
        current: vec![None; slots],
        marks: vec![0; slots],
        mark: 0,
        survey,
        log: Vec::new(),
        loops: 0,
        operands: 0,
        open: Vec::new(),
    };
    renamer.block(&mut body);
    context.failure = PHI_OPERANDS.check(renamer.operands).err();
    function.body = body;
    true
}

#[derive(Default)]
struct Survey {
    first_slots: SecondaryMap<VariableId, Option<Slot>>,
    /// The first slot that each load or store touches, if its indices are constant.
    accesses: SecondaryMap<Value, Option<Slot>>,
    /// For each slot, whether it stays in memory.
    pinned: Vec<bool>,
    types: Vec<Type>,
    /// The slots that are stored to, in program order, and each loop's range of them.
    stores: Vec<Slot>,
    loop_stores: Vec<std::ops::Range<usize>>,
    direct: Vec<Slot>,
}

impl Survey {
    /// Absent if there is nothing to do.
    fn of(shader: &Shader) -> Option<Survey> {
        if !shader.main().any_op(|op| matches!(op, Op::Load | Op::Store)) {
            return None;
        }
        let mut survey =
            Survey { accesses: SecondaryMap::with_capacity(shader.main().values.len()), ..Survey::default() };
        survey.block(shader, &Layout::of(&shader.types), &shader.main().body);
        survey.direct.iter().any(|&slot| !survey.pinned[slot as usize]).then_some(survey)
    }

    fn block(&mut self, shader: &Shader, layout: &Layout, block: &Block) {
        for node in &block.nodes {
            match node {
                Node::Inst(value) => _ = self.access(shader, layout, *value),
                Node::If(branch) => branch.branches().into_iter().for_each(|side| self.block(shader, layout, side)),
                Node::Loop(repeat) => {
                    let (number, first) = (self.loop_stores.len(), self.stores.len());
                    self.loop_stores.push(0..0);
                    self.block(shader, layout, &repeat.body);
                    self.loop_stores[number] = first..self.stores.len();
                }
            }
        }
    }

    fn access(&mut self, shader: &Shader, layout: &Layout, value: Value) -> Option<()> {
        let function = shader.main();
        let inst = &function[value];
        let ty = match inst.op {
            Op::Load | Op::DerefAtomic(_) => inst.ty,
            Op::Store => function[inst.args[1]].ty,
            _ => return None,
        };
        let variable = &shader.variables[function.root(inst.args[0])?];
        let words = Some(layout.words(variable.ty))
            .filter(|words| is_local(variable.mode) && (1..=MAX_WORDS).contains(words))?;
        let place = layout.place(function, &shader.variables, inst.args[0]).filter(|place| place.start < words)?;
        let base = *self.first_slots[place.variable].get_or_insert_with(|| {
            let base = self.pinned.len();
            self.pinned.resize(base + words as usize, false);
            self.types.resize(base + words as usize, Type::VOID);
            base as Slot
        });
        let first = base + place.start;
        // An access must find all its components in one kind of place, so whole vectors are pinned.
        match (place.indirect, inst.op) {
            (Some(words), _) => self.pin(first, words),
            (_, Op::DerefAtomic(_)) => self.pin(base, words),
            _ => {
                self.accesses[value] = Some(first);
                self.direct.push(first);
                for slot in slots(first, ty) {
                    *self.types.get_mut(slot as usize)? = ty.component();
                    self.stores.extend((inst.op == Op::Store).then_some(slot));
                }
            }
        }
        Some(())
    }

    fn pin(&mut self, first: Slot, words: u32) {
        self.pinned[first as usize..][..words as usize].fill(true);
    }

    fn promoted(&self, access: Value) -> Option<Slot> {
        self.accesses[access].filter(|&slot| !self.pinned[slot as usize])
    }
}

fn slots(first: Slot, ty: Type) -> impl Iterator<Item = Slot> {
    (0..u32::from(ty.components)).map(move |component| first + component * component_words(ty))
}

struct Renamer<'a> {
    function: &'a mut Function,
    survey: Survey,
    /// What each slot holds here.
    current: Vec<Option<Value>>,
    /// Each assignment with what it replaced, so that a branch can be undone.
    log: Vec<(Slot, Option<Value>)>,
    /// The slots of the set that is being built have the current mark.
    marks: Vec<u32>,
    mark: u32,
    loops: usize,
    /// How many have been handed to phis.
    operands: u64,
    /// For each enclosing loop, the slots that it stores to.
    open: Vec<Vec<Slot>>,
}

impl Renamer<'_> {
    fn is_exhausted(&self) -> bool {
        self.operands > PHI_OPERANDS.0 || is_overgrown(self.function)
    }

    fn pass(&mut self, slots: &[Slot], values: &mut Values) {
        self.operands += slots.len() as u64;
        values.extend(slots.iter().map(|&slot| self.get(slot)));
    }

    fn get(&mut self, slot: Slot) -> Value {
        self.current[slot as usize].unwrap_or_else(|| self.function.undef(self.survey.types[slot as usize]))
    }

    fn set(&mut self, slot: Slot, value: Value) {
        self.log.push((slot, self.current[slot as usize].replace(value)));
    }

    /// Gives each slot a new phi.
    fn set_to_phis(&mut self, slots: &[Slot], phis: &mut Values) {
        if self.is_exhausted() {
            return;
        }
        for &slot in slots {
            let phi = self.function.phi(self.survey.types[slot as usize]);
            phis.push(phi);
            self.set(slot, phi);
        }
    }

    fn distinct(&mut self, mut slots: Vec<Slot>) -> Vec<Slot> {
        self.mark += 1;
        slots.retain(|&slot| {
            !self.survey.pinned[slot as usize]
                && std::mem::replace(&mut self.marks[slot as usize], self.mark) != self.mark
        });
        slots
    }

    /// Takes back the assignments since the log had this length, and returns them in order.
    fn undo(&mut self, length: usize) -> Vec<(Slot, Option<Value>)> {
        let mut undone = self.log.split_off(length);
        undone.iter_mut().rev().for_each(|(slot, value)| std::mem::swap(value, &mut self.current[*slot as usize]));
        undone
    }

    fn block(&mut self, block: &mut Block) {
        let mut nodes = Vec::with_capacity(block.nodes.len());
        for mut node in block.nodes.drain(..) {
            if self.is_exhausted() {
                return;
            }
            match &mut node {
                &mut Node::Inst(value) => {
                    self.inst(value, &mut nodes);
                    continue;
                }
                Node::If(branch) => self.branch(branch),
                Node::Loop(repeat) => self.repeat(repeat),
            }
            nodes.push(node);
        }
        block.nodes = nodes;
        if let Exit::Break(values) | Exit::Continue(values) = &mut block.exit
            && let Some(stored) = self.open.pop()
        {
            self.pass(&stored, values);
            self.open.push(stored);
        }
    }

    fn inst(&mut self, value: Value, nodes: &mut Vec<Node>) {
        let Some(first) = self.survey.promoted(value) else { return nodes.push(Node::Inst(value)) };
        let inst = &self.function[value];
        if inst.op == Op::Store {
            let mut stored = inst.args[1];
            while self.function[stored].op == Op::Move {
                stored = self.function[stored].args[0];
            }
            for (component, slot) in slots(first, self.function[stored].ty).enumerate() {
                let part = Builder::new(self.function, nodes).extract(stored, component as u8);
                self.set(slot, part);
            }
        } else if inst.ty.components == 1 {
            let held = self.get(first);
            nodes.push(move_into(self.function, value, held));
        } else {
            let args = slots(first, inst.ty).map(|slot| self.get(slot)).collect();
            (self.function[value].op, self.function[value].args) = (Op::Vector, args);
            nodes.push(Node::Inst(value));
        }
    }

    fn branch(&mut self, branch: &mut If) {
        let length = self.log.len();
        let assignments = branch.branches_mut().map(|side| {
            self.block(side);
            Some(self.undo(length)).filter(|_| side.yields()).unwrap_or_default()
        });
        let assigned = self.distinct(assignments.iter().flatten().map(|&(slot, _)| slot).collect());
        for (side, assignments) in branch.branches_mut().into_iter().zip(assignments) {
            let Exit::Yield(values) = &mut side.exit else { continue };
            assignments
                .into_iter()
                .filter_map(|(slot, value)| Some((slot, value?)))
                .for_each(|(slot, value)| self.set(slot, value));
            self.pass(&assigned, values);
            self.undo(length);
        }
        self.set_to_phis(&assigned, &mut branch.results);
    }

    fn repeat(&mut self, repeat: &mut Loop) {
        let stored = self.distinct(self.survey.stores[self.survey.loop_stores[self.loops].clone()].to_vec());
        self.loops += 1;
        self.pass(&stored, &mut repeat.inits);
        let length = self.log.len();
        self.set_to_phis(&stored, &mut repeat.params);
        self.open.push(stored);
        self.block(&mut repeat.body);
        self.undo(length);
        let stored = self.open.pop().unwrap_or_default();
        self.set_to_phis(&stored, &mut repeat.results);
    }
}
