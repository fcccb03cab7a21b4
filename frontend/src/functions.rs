//! Functions and calls, and the scopes of values in a function's body.
//!
//! SPIR-V lets a value be used wherever its definition dominates. A value that is used outside the IR block that
//! defines it goes through a variable here, so the result is in closed form, even for a module that breaks the rule.

use std::mem;

use cranepipe_ir::{self as ir, Block, Builder, DataType, Exit, Function, FunctionId, Node, Number, Type, Value};
use cranepipe_ir::{Values, VariableId};
use rustc_hash::{FxHashMap, FxHashSet};
use spirv::{Decoration, Op};

use crate::error::{Cause, Limit, Result, require};
use crate::object::{Object, Tree, WRONG_RESULT};
use crate::reader::{Instruction, Instructions};
use crate::translator::{Item, Translator};
use crate::types::{Kind, Ty};

pub struct Callee<'a> {
    result: Ty,
    /// From the first parameter on.
    instructions: Instructions<'a>,
    translated: Option<FunctionId>,
    calls: Vec<u32>,
    search: Search,
}

/// How far the search for recursion has come.
#[derive(Clone, Copy)]
enum Search {
    Unseen,
    Entered,
    Depth(usize),
}

impl<'a> Callee<'a> {
    pub fn new(result: Ty, instructions: Instructions<'a>) -> Callee<'a> {
        Callee { result, instructions, translated: None, calls: Vec::new(), search: Search::Unseen }
    }
}

/// The function that is being translated.
pub struct Body {
    pub id: u32,
    pub function: Function,
    /// The current block so far.
    pub nodes: Vec<Node>,
    pub exact: bool,
    pub phis: FxHashMap<u32, (VariableId, Ty)>,
    /// The layouts of what access chains on addresses lead to, by their ids.
    pub layouts: FxHashMap<u32, ir::TypeId>,
    /// Holds each variable of a kernel's function that needs an address.
    pub address_taken: FxHashSet<u32>,
    /// Where a composite result is stored.
    result_pointer: Option<Value>,
    scope: u32,
    /// The scope of each value that was made before the last change of scope.
    scopes: Vec<u32>,
    open: Vec<bool>,
    escaped: FxHashMap<Value, VariableId>,
}

impl Body {
    pub fn new(id: u32, name: &str) -> Body {
        Body {
            id,
            function: Function::new(name),
            nodes: Vec::new(),
            exact: false,
            phis: FxHashMap::default(),
            layouts: FxHashMap::default(),
            address_taken: FxHashSet::default(),
            result_pointer: None,
            scope: 0,
            scopes: Vec::new(),
            open: vec![true],
            escaped: FxHashMap::default(),
        }
    }

    fn switch_scope(&mut self, scope: u32) -> u32 {
        self.scopes.resize(self.function.values.len(), self.scope);
        mem::replace(&mut self.scope, scope)
    }

    /// Stores each value that escapes its block right after its definition.
    fn store_escaped(&mut self, block: &mut Block) {
        for mut node in mem::take(&mut block.nodes) {
            let mut escaped = None;
            match &mut node {
                Node::Inst(value) => escaped = self.escaped.get(value).map(|&variable| (*value, variable)),
                Node::If(branch) => {
                    self.store_escaped(&mut branch.then_block);
                    self.store_escaped(&mut branch.else_block);
                }
                Node::Loop(repeat) => self.store_escaped(&mut repeat.body),
            }
            block.nodes.push(node);
            if let Some((value, variable)) = escaped {
                let mut builder = Builder::new(&mut self.function, &mut block.nodes);
                let deref = builder.inst(ir::Op::Variable(variable), Type::DEREF, &[]);
                builder.inst(ir::Op::Store, Type::VOID, &[deref, value]);
            }
        }
    }
}

impl<'a> Translator<'a> {
    pub fn builder(&mut self) -> Builder<'_> {
        let mut builder = Builder::new(&mut self.body.function, &mut self.body.nodes);
        builder.exact = self.body.exact;
        builder
    }

    /// Builds a block inside the current one.
    pub fn nested(&mut self, build: &mut dyn FnMut(&mut Self) -> Result<Exit>) -> Result<Block> {
        let outer_nodes = mem::take(&mut self.body.nodes);
        let outer_scope = self.body.switch_scope(self.body.open.len() as u32);
        self.body.open.push(true);
        let exit = build(self)?;
        let scope = self.body.switch_scope(outer_scope);
        self.body.open[scope as usize] = false;
        Ok(Block { nodes: mem::replace(&mut self.body.nodes, outer_nodes), exit })
    }

    /// Makes a value usable in the current block.
    pub fn reach(&mut self, value: Value) -> Result<Value> {
        let body = &self.body;
        let visible = body.scopes.get(value.as_u32() as usize).is_none_or(|&scope| body.open[scope as usize]);
        let inst = &body.function[value];
        if visible || matches!(inst.op, ir::Op::Constant(_)) {
            return Ok(value);
        }
        let ir::Inst { op, ty, args, .. } = inst.clone();
        if ty == Type::DEREF {
            let args = args.into_iter().map(|arg| self.reach(arg)).collect::<Result<Values>>()?;
            return Ok(self.builder().inst(op, ty, &args));
        }
        let variable = match body.escaped.get(&value) {
            Some(&variable) => variable,
            None => self.scratch_variable(ty),
        };
        self.body.escaped.insert(value, variable);
        let deref = self.deref(variable);
        Ok(self.builder().inst(ir::Op::Load, ty, &[deref]))
    }

    pub fn scratch_variable(&mut self, ty: Type) -> VariableId {
        let number = if ty.bits == 1 { Number::Bool } else { Number::Unsigned };
        let ty = self.shader.types.intern(DataType::Numeric { number, ty, stride: u32::from(ty.bits) / 8 });
        self.function_variable(ty)
    }

    /// Translates the entry point and all that it calls.
    pub fn functions(&mut self) -> Result<()> {
        let (entry, main) = (self.entry.function, self.shader.entry);
        self.callee(entry)?.translated = Some(main);
        self.pending.push(entry);
        while let Some(id) = self.pending.pop() {
            let function = self.function(id)?;
            let translated = self.function_id(id)?;
            self.shader.functions[translated] = function;
        }
        self.place = None;
        let result = self.callee(entry)?.result;
        let bare = self.shader.main().params.is_empty() && self.types[result].kind == Kind::Void;
        require(bare, "the entry point has parameters or a result")?;
        if self.kernel.is_some() {
            self.finish_kernel();
        }
        self.finish_shared();
        self.call_depth(entry, 0).map(drop)
    }

    fn callee(&mut self, id: u32) -> Result<&mut Callee<'a>> {
        self.callees.get_mut(&id).ok_or(Cause::Id { id, expected: "a function" })
    }

    fn function_id(&mut self, id: u32) -> Result<FunctionId> {
        if let Some(translated) = self.callee(id)?.translated {
            return Ok(translated);
        }
        let translated = self.shader.functions.push(Function::new(""));
        self.callee(id)?.translated = Some(translated);
        self.pending.push(id);
        Ok(translated)
    }

    /// The length of the longest chain of calls from a function that is itself `level` calls deep.
    fn call_depth(&mut self, id: u32, level: usize) -> Result<usize> {
        Limit::CALL_DEPTH.check(level)?;
        let callee = self.callee(id)?;
        let depth = match mem::replace(&mut callee.search, Search::Entered) {
            Search::Entered => return Err(Cause::Recursion(id)),
            Search::Depth(depth) => depth,
            Search::Unseen => {
                let calls = mem::take(&mut callee.calls);
                calls.into_iter().try_fold(0, |depth, id| Ok(depth.max(self.call_depth(id, level + 1)? + 1)))?
            }
        };
        self.callee(id)?.search = Search::Depth(depth);
        Limit::CALL_DEPTH.check(depth).map(|()| depth)
    }

    /// Composite parameters are passed leaf by leaf, and a composite result through a last, pointer parameter.
    fn function(&mut self, id: u32) -> Result<Function> {
        self.body = Body::new(id, &self.name(id));
        let Callee { result, instructions, .. } = *self.callee(id)?;
        let parameters = parameters(instructions).collect::<Result<Vec<_>>>()?;
        if self.kernel.is_some() {
            self.body.address_taken = crate::kernel::address_taken(instructions);
        }
        match (id == self.entry.function, self.kernel.is_some()) {
            (true, true) => self.kernel_arguments(&parameters)?,
            (true, false) => self.declare_interface().and_then(|()| self.define_parameters(&parameters))?,
            (false, _) => self.define_parameters(&parameters)?,
        }
        if !matches!(self.types[result].kind, Kind::Void | Kind::Numeric(..)) {
            self.body.result_pointer = Some(self.parameter(Type::DEREF));
        }
        let exit = self.control_flow(instructions)?;
        let mut body = mem::replace(&mut self.body, Body::new(0, ""));
        let mut block = Block { nodes: mem::take(&mut body.nodes), exit };
        if !body.escaped.is_empty() {
            body.store_escaped(&mut block);
        }
        body.function.body = block;
        self.spend(body.function.values.len())?;
        Ok(body.function)
    }

    fn define_parameters(&mut self, parameters: &[[u32; 2]]) -> Result<()> {
        for &[ty, id] in parameters {
            let ty = self.ty(ty)?;
            let mut object = Object { ty, tree: self.assemble(ty, &mut |this, shape| Ok(this.parameter(shape)))? };
            if self.decorations.has(id, Decoration::FuncParamAttr)
                && let Some(source) = self.address_in(id, &object)?
            {
                object.tree = self.private_copy(source.pointee, source.place)?;
            }
            self.define(id, Item::Local(self.body.id, object))?;
        }
        Ok(())
    }

    fn parameter(&mut self, ty: Type) -> Value {
        let value = self.body.function.phi(ty);
        self.body.function.params.push(value);
        value
    }

    pub fn call(&mut self, ty: Ty, mut inst: Instruction) -> Result<Tree> {
        let id = inst.word()?;
        let op = ir::Op::Call(self.function_id(id)?);
        self.callee(self.body.id)?.calls.push(id);
        let Callee { result, instructions, .. } = *self.callee(id)?;
        require(self.types.alike(ty, result), WRONG_RESULT)?;
        let mut args = Values::new();
        for parameter in parameters(instructions) {
            let ty = self.ty(parameter?[0])?;
            let tree = self.tree(inst.word()?, ty)?;
            self.flatten(ty, &tree, &mut args)?;
        }
        require(inst.operands.is_empty(), "too many arguments")?;
        match self.types[ty].kind {
            Kind::Numeric(_, shape) => Ok(Tree::Leaf(self.builder().inst(op, shape, &args))),
            Kind::Void => {
                self.builder().inst(op, Type::VOID, &args);
                Ok(Tree::Zero)
            }
            _ => {
                let variable = self.temporary(ty)?;
                let deref = self.deref(variable);
                args.push(deref);
                self.builder().inst(op, Type::VOID, &args);
                self.load(deref, ty)
            }
        }
    }

    pub fn return_from_function(&mut self, value: Option<u32>) -> Result<Exit> {
        let result = self.callee(self.body.id)?.result;
        require(value.is_none() == (self.types[result].kind == Kind::Void), "the return does not fit the function")?;
        let Some(id) = value else { return Ok(Exit::Return(None)) };
        if let Some(pointer) = self.body.result_pointer {
            self.store_operand(pointer, result, id)?;
            return Ok(Exit::Return(None));
        }
        let tree = self.tree(id, result)?;
        Ok(Exit::Return(Some(self.leaf(&tree, self.types.numeric(result)?.1)?)))
    }
}

/// The type and the id of each parameter.
fn parameters(instructions: Instructions) -> impl Iterator<Item = Result<[u32; 2]>> {
    let header = instructions.take_while(|inst| !matches!(inst.op(), Ok(Op::Label | Op::FunctionEnd)));
    header.filter(|inst| inst.op() == Ok(Op::FunctionParameter)).map(|mut inst| inst.words())
}
