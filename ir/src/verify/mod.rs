//! Checks that a shader is well formed: its structure and its uses here, each instruction's types in [`typing`].

mod dominance;
mod lowered;
mod typing;

use cranelift_entity::SecondaryMap;

use crate::{Block, Exit, Function, Node, Op, Pointee, Shader, Type, Value};
use dominance::{Dominance, Run};

/// The rules that a shader keeps. Each form keeps those of the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Form {
    /// A value may be used wherever its definition dominates.
    Open,
    /// A value is used only in the block that defines it and in blocks inside that one.
    Closed,
    /// What the back end takes. The crate's documentation defines it.
    Lowered,
}

/// A rule that a shader breaks.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("in function `{function}`: {message}")]
pub struct VerifyError {
    pub function: String,
    pub message: String,
}

type Result<T = ()> = std::result::Result<T, String>;

fn ensure(holds: bool, message: &str) -> Result {
    if holds { Ok(()) } else { Err(message.to_owned()) }
}

pub fn verify(shader: &Shader, form: Form) -> std::result::Result<(), VerifyError> {
    shader.functions.values().try_for_each(|function| {
        let mut verifier = Verifier {
            shader,
            function,
            form,
            defined_in: SecondaryMap::with_capacity(function.values.len()),
            pointees: SecondaryMap::new(),
            dominance: Dominance::new(),
            loops: Vec::new(),
        };
        verifier.function().map_err(|message| VerifyError { function: function.name.clone(), message })
    })
}

struct OpenLoop<'a> {
    params: &'a [Value],
    results: &'a [Value],
    /// What dominates all its breaks so far.
    exit: Option<Run>,
    /// Joining each break with this, its neighbour, keeps the walks up the tree short.
    last_break: Option<Run>,
}

struct Verifier<'a> {
    shader: &'a Shader,
    function: &'a Function,
    form: Form,
    defined_in: SecondaryMap<Value, Option<Run>>,
    /// Unknown for derefs that start from a parameter.
    pointees: SecondaryMap<Value, Option<Pointee>>,
    dominance: Dominance,
    loops: Vec<OpenLoop<'a>>,
}

impl<'a> Verifier<'a> {
    fn function(&mut self) -> Result {
        self.define_phis(&self.function.params)?;
        self.block(&self.function.body, None)?;
        ensure(self.dominance.all_uses_are_dominated(), "a value is used where its definition does not reach")?;
        if self.form == Form::Lowered { lowered::check(self.shader) } else { Ok(()) }
    }

    fn define(&mut self, value: Value) -> Result {
        ensure(self.defined_in[value].replace(self.dominance.current).is_none(), "a value is defined twice")
    }

    fn define_phis(&mut self, phis: &[Value]) -> Result {
        phis.iter().try_for_each(|&phi| {
            ensure(self.function[phi].op == Op::Phi, "a parameter or result is not a phi")?;
            self.define(phi)
        })
    }

    fn use_values(&mut self, values: &[Value]) -> Result {
        for &value in values.iter().filter(|&&value| !self.function.is_floating(value)) {
            self.dominance.note_use(self.defined_in[value].ok_or("a value is used before it is defined")?);
        }
        Ok(())
    }

    fn pass(&mut self, values: &[Value], phis: &[Value]) -> Result {
        let ty = |value: &Value| self.function[*value].ty;
        ensure(values.iter().map(ty).eq(phis.iter().map(ty)), "the values passed to phis do not match their types")?;
        ensure(phis.iter().all(|phi| ty(phi).bits != 0), "a pointer is chosen at run time")?;
        self.use_values(values)
    }

    /// `results` are those of the `if` whose branch it is.
    fn block(&mut self, block: &'a Block, results: Option<&[Value]>) -> Result {
        block.nodes.iter().try_for_each(|node| self.node(node))?;
        match (&block.exit, self.loops.last_mut()) {
            (Exit::Yield(values), _) => self.pass(values, results.ok_or("a yield stands outside an `if`")?),
            (Exit::Break(values), Some(open)) => {
                let joined = self.dominance.join(open.last_break);
                open.exit = open.exit.into_iter().chain(joined).min();
                open.last_break = self.dominance.join(None).or(open.last_break);
                let results = open.results;
                self.pass(values, results)
            }
            (Exit::Continue(values), Some(&mut OpenLoop { params, .. })) => self.pass(values, params),
            (Exit::Break(_) | Exit::Continue(_), None) => Err("a break or continue stands outside a loop".to_owned()),
            (exit, _) => self.use_values(exit.values()),
        }
    }

    fn node(&mut self, node: &'a Node) -> Result {
        let before = self.dominance.current;
        let after = match node {
            &Node::Inst(value) => {
                let inst = &self.function[value];
                self.use_values(&inst.args).and_then(|()| self.check_types(value)).map_err(|message| {
                    let types: Vec<_> = inst.args.iter().map(|&arg| self.function[arg].ty.to_string()).collect();
                    format!("{message}: `{}` of ({}) giving {}", crate::text::show(&inst.op), types.join(", "), inst.ty)
                })?;
                return self.define(value);
            }
            Node::If(branch) => {
                ensure(self.function[branch.condition].ty == Type::BOOL, "the condition of an `if` is not a boolean")?;
                self.use_values(&[branch.condition])?;
                let mut after = None;
                for block in branch.branches() {
                    self.dominance.start(Some(before));
                    self.block(block, Some(&branch.results))?;
                    after = if block.yields() { self.dominance.join(after) } else { after };
                }
                after
            }
            Node::Loop(repeat) => {
                self.pass(&repeat.inits, &repeat.params)?;
                self.dominance.start(Some(before));
                self.define_phis(&repeat.params)?;
                self.loops.push(OpenLoop {
                    params: &repeat.params,
                    results: &repeat.results,
                    exit: None,
                    last_break: None,
                });
                self.block(&repeat.body, None)?;
                self.loops.pop().and_then(|open| open.exit)
            }
        };
        self.dominance.start(if self.form == Form::Open { after } else { Some(before) });
        self.define_phis(node.results())
    }
}
