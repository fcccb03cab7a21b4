//! What each loop costs, how often it runs, what its counters index, and so whether it should be unrolled.

use cranelift_entity::EntitySet;
use cranepipe_ir::{Block, Exit, Function, Loop, Mode, Node, Op, Shader, Unroll, Value};
use rustc_hash::FxHashMap;

use super::Analyses;
use super::dependence::{Dependence, Item};
use super::induction::{Counter, counters, split_addend, terminators};
use super::layout::{Layout, is_local};
use super::trips::Simulator;
use crate::{LoopDecision, Reason, UnrollOptions};

pub struct LoopInfo {
    pub source: Option<u32>,
    /// Of one pass through the body, with each inner loop counted once.
    pub cost: u32,
    pub trips: Option<u32>,
    pub upper_bound: bool,
    pub plan: Plan,
    pub reason: Reason,
    /// The conditions of the terminators that another always beats, with the value that they keep.
    pub idle_terminators: FxHashMap<Value, bool>,
}

pub enum Plan {
    Keep,
    /// So many copies, then one more in which these conditions hold.
    Complete {
        trips: u32,
        last_conditions: FxHashMap<Value, bool>,
    },
    /// So many copies, after which these loads and stores are past the ends of their arrays.
    Partial {
        trips: u32,
        overruns: Vec<Value>,
    },
}

impl LoopInfo {
    pub fn decision(&self, unrolled: bool, reason: Reason) -> Option<LoopDecision> {
        Some(LoopDecision { source: self.source?, unrolled, trips: self.trips, upper_bound: self.upper_bound, reason })
    }
}

/// Roughly how many machine instructions it becomes.
pub fn cost(function: &Function, value: Value) -> u32 {
    match function[value].op {
        Op::Alu(op) => op.info().cost.into(),
        Op::Move | Op::Vector | Op::Extract(_) | Op::Variable(_) | Op::Member(_) => 0,
        Op::Texture(_) | Op::Double(_) | Op::Atomic(..) => 12,
        Op::Read(_) | Op::Write(_) if !function[value].args.iter().all(|&arg| function.is_floating(arg)) => 4,
        _ => 1,
    }
}

/// A load or a store with an index that is not constant.
struct Indirect {
    access: Value,
    index: Value,
    length: Option<u32>,
    mode: Mode,
}

struct Found<'a> {
    repeat: &'a Loop,
    /// Its place among all `if`s and loops.
    construct: usize,
    cost: u32,
    has_inner_loop: bool,
    /// Its share of [`Survey::indirects`].
    indirects: std::ops::Range<usize>,
}

struct Survey<'a> {
    shader: &'a Shader,
    layout: Layout<'a>,
    loops: Vec<Found<'a>>,
    constructs: usize,
    indirects: Vec<Indirect>,
}

impl<'a> Survey<'a> {
    /// Returns the block's cost.
    fn block(&mut self, block: &'a Block) -> u32 {
        block.nodes.iter().map(|node| self.node(node)).sum()
    }

    fn node(&mut self, node: &'a Node) -> u32 {
        let function = self.shader.main();
        self.constructs += usize::from(!matches!(node, Node::Inst(_)));
        match node {
            &Node::Inst(access) => {
                let derefs = function[access].args.iter().filter(|&&arg| function[arg].ty == cranepipe_ir::Type::DEREF);
                for &deref in derefs.filter(|_| function[access].ty != cranepipe_ir::Type::DEREF) {
                    let Some(path) = self.layout.path(function, &self.shader.variables, deref) else { continue };
                    let mode = self.shader.variables[path.variable].mode;
                    self.indirects.extend(path.indirects(function).map(|(_, index, length)| Indirect {
                        access,
                        index,
                        length,
                        mode,
                    }));
                }
                cost(function, access)
            }
            Node::If(branch) => 1 + self.block(&branch.then_block) + self.block(&branch.else_block),
            Node::Loop(repeat) => {
                let (number, first) = (self.loops.len(), self.indirects.len());
                self.loops.push(Found {
                    repeat,
                    construct: self.constructs - 1,
                    cost: 0,
                    has_inner_loop: false,
                    indirects: 0..0,
                });
                let cost = 1 + self.block(&repeat.body);
                let has_inner_loop = self.loops.len() > number + 1;
                self.loops[number] =
                    Found { cost, has_inner_loop, indirects: first..self.indirects.len(), ..self.loops[number] };
                cost
            }
        }
    }
}

pub fn analyze(shader: &Shader, options: &UnrollOptions, analyses: &mut Analyses) -> Vec<LoopInfo> {
    let function = shader.main();
    if !function.body.any_node(&mut |node| matches!(node, Node::Loop(_))) {
        return Vec::new();
    }
    let layout = Layout::of(&shader.types);
    let mut survey = Survey { shader, layout, loops: Vec::new(), constructs: 0, indirects: Vec::new() };
    survey.block(&function.body);
    let mut planner = Planner { function, options, simulator: Simulator::new(function), indirects: &survey.indirects };
    let mut infos: Vec<_> = survey.loops.iter().map(|found| planner.plan(found, None)).collect();

    let sampler_modes = if options.force_indirect_unrolling_sampler { &[Mode::Opaque][..] } else { &[] };
    for (modes, reason) in
        [(&options.force_indirect_unrolling[..], Reason::IndexesForcedMode), (sampler_modes, Reason::IndexesSamplers)]
    {
        let indices: Vec<_> =
            survey.indirects.iter().filter(|at| modes.contains(&at.mode)).map(|at| at.index.into()).collect();
        if indices.is_empty() {
            continue;
        }
        let graph = analyses.dependence(shader);
        let counted = survey.loops.iter().zip(&infos).filter(|(_, info)| info.trips.is_some());
        let reaching =
            reaching(shader, &graph, indices, counted.map(|(found, _)| graph.construct(found.construct)).collect());
        for (found, info) in survey.loops.iter().zip(&mut infos) {
            let allowed = found.repeat.unroll != Unroll::Never || reason == Reason::IndexesSamplers;
            if allowed && found.repeat.params.iter().any(|&param| reaching.contains(param.into())) {
                *info = planner.plan(found, Some(reason));
            }
        }
    }
    infos
}

/// All that flows into the indices by ways that unrolling can make constant: arithmetic, phis and local variables. The
/// exit tests of a loop that is not `counted` flow into its phis, since unrolling an outer loop may decide them.
fn reaching(shader: &Shader, graph: &Dependence, indices: Vec<Item>, counted: Vec<Item>) -> EntitySet<Item> {
    let function = shader.main();
    let mut is_counted = EntitySet::new();
    is_counted.extend(counted);
    graph.search(indices, |item| {
        let Some(inst) = graph.as_value(item).map(|value| &function[value]) else {
            return (!is_counted.contains(item), false);
        };
        let follows = match inst.op {
            Op::Load => function.root(inst.args[0]).is_some_and(|variable| is_local(shader.variables[variable].mode)),
            Op::Phi | Op::Alu(_) | Op::Move | Op::Vector | Op::Extract(_) | Op::Member(_) | Op::Element | Op::Store => {
                true
            }
            _ => false,
        };
        (follows, inst.op == Op::Phi)
    })
}

struct Planner<'a> {
    function: &'a Function,
    options: &'a UnrollOptions,
    simulator: Simulator<'a>,
    indirects: &'a [Indirect],
}

impl Planner<'_> {
    fn plan(&mut self, found: &Found, forced: Option<Reason>) -> LoopInfo {
        let (function, options, repeat) = (self.function, self.options, found.repeat);
        let counters = counters(function, repeat);
        let limits: Vec<_> = terminators(repeat).filter_map(|at| Some((at.trips(function, &counters)?, at))).collect();
        let closed_form = limits.iter().map(|&(trips, _)| trips).min();
        let idle = limits.iter().filter(|(trips, _)| Some(*trips) > closed_form);
        let mut info = LoopInfo {
            source: repeat.source,
            cost: found.cost,
            trips: closed_form,
            upper_bound: repeat.body.count_exits(Exit::is_break) > 1,
            plan: Plan::Keep,
            reason: if closed_form.is_some() { Reason::TooManyTrips } else { Reason::UnknownTrips },
            idle_terminators: idle.map(|(_, at)| (at.condition, !at.breaks_when)).collect(),
        };
        if repeat.body.count_exits(Exit::is_continue) == 0 {
            return LoopInfo { reason: Reason::RunsOnce, ..info };
        }
        let max_trips = match (forced, repeat.unroll) {
            (Some(_), _) => options.max_growth / found.cost,
            (_, Unroll::Always) => options.max_trips.max(options.max_wanted_cost / found.cost),
            _ => options.max_trips,
        };
        let forbidden = forced.is_none() && repeat.unroll == Unroll::Never;
        let too_long = !info.upper_bound && closed_form > Some(max_trips);
        let Some(trips) = (!too_long).then(|| self.simulator.count(repeat, max_trips)).flatten() else {
            match (forced, closed_form) {
                _ if forbidden => info.reason = Reason::Forbidden,
                (Some(_), Some(_)) => info.reason = Reason::OverGrowthCap,
                (_, None) => self.guess(found, &counters, &mut info),
                _ => {}
            }
            return info;
        };
        (info.trips, info.upper_bound) = (Some(trips.count), trips.upper_bound);
        // A loop that tests at its end runs its body once more than it continues.
        let spans =
            |at: &Indirect| is_local(at.mode) && at.length.is_some_and(|length| length.wrapping_sub(trips.count) <= 1);
        let total = found.cost.saturating_mul(trips.count);
        let (wanted, reason) = match forced {
            Some(reason) => (true, reason),
            None if forbidden => (false, Reason::Forbidden),
            None if total > options.max_wanted_cost => (false, Reason::TooCostly),
            None if self.indirects[found.indirects.clone()].iter().any(spans) => (true, Reason::IndexesWholeArray),
            None if repeat.unroll == Unroll::Always => (true, Reason::Requested),
            None if total <= options.max_cost && !found.has_inner_loop || trips.count <= 1 => (true, Reason::Small),
            None => (false, Reason::TooCostly),
        };
        info.reason = reason;
        if wanted {
            info.plan = Plan::Complete { trips: trips.count, last_conditions: trips.last_conditions };
        }
        info
    }

    /// Guesses an unknown count from the local arrays that a counter walks up.
    fn guess(&self, found: &Found, counters: &[Counter], info: &mut LoopInfo) {
        let trips_to_end = |at: &Indirect| {
            let (base, addend) = split_addend(self.function, at.index);
            let counter = counters.iter().find(|counter| counter.param == base && counter.step == 1)?;
            let first = u32::try_from(counter.start.signed() + addend).ok()?;
            let plain = is_local(at.mode) && matches!(self.function[at.access].op, Op::Load | Op::Store);
            Some((at.length.filter(|_| plain)?.checked_sub(first)?, at.access))
        };
        let ends: Vec<_> = self.indirects[found.indirects.clone()].iter().filter_map(trips_to_end).collect();
        if let Some(trips) = ends.iter().map(|&(trips, _)| trips).max()
            && (1..=self.options.max_trips).contains(&trips)
            && trips.saturating_mul(found.cost) <= self.options.max_cost
        {
            info.plan = Plan::Partial { trips, overruns: ends.into_iter().map(|(_, access)| access).collect() };
            info.reason = Reason::GuessedFromArray;
        }
    }
}
