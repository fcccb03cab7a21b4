//! Variables. Those outside functions reach the shader when they are first used.

use std::cell::Cell;
use std::rc::Rc;

use cranepipe_ir::{Binding, Mode, Op, Type, TypeId, Value, Variable, VariableId};
use spirv::{Decoration, StorageClass};

use crate::error::{Cause, Result, require, unsupported};
use crate::object::{Object, Tree};
use crate::reader::Instruction;
use crate::translator::{Item, Translator};
use crate::types::{Handle, Kind, MatrixLayout, Ty};

#[derive(Clone)]
pub struct Global {
    pointer: Ty,
    initializer: Option<u32>,
    variable: Rc<Cell<Option<VariableId>>>,
}

impl Translator<'_> {
    pub fn global_variable(&mut self, mut inst: Instruction) -> Result<()> {
        let [pointer, id, _class] = inst.words()?;
        let global = Global { pointer: self.ty(pointer)?, initializer: inst.optional(), variable: Rc::default() };
        if let (Some(Handle::Address(class, Some(pointee))), None) = (self.types[global.pointer].handle, &self.kernel) {
            self.declare_addressed(id, class, pointee)?;
        }
        self.define(id, Item::Global(global))
    }

    /// Inputs and outputs can matter although no instruction uses them.
    pub fn declare_interface(&mut self) -> Result<()> {
        for &id in &self.entry.interface {
            let Some(Item::Global(global)) = self.item(id) else {
                return Err(Cause::Id { id, expected: "a variable" });
            };
            let Ok((class, pointee)) = self.types.pointer(global.pointer) else { continue };
            if class == StorageClass::Output {
                if global.initializer.is_some() {
                    self.global_pointer(id, global.clone())?;
                }
                self.declare_captures(id, pointee)?;
            } else if class == StorageClass::Input && self.is_per_sample(id, pointee) {
                self.shader.modes.sample_shading = true;
            }
        }
        Ok(())
    }

    pub fn global_pointer(&mut self, id: u32, global: Global) -> Result<Object> {
        if let Some(Handle::Address(class, Some(pointee))) = self.types[global.pointer].handle {
            let tree = match class {
                _ if self.kernel.is_some() => self.kernel_global(id, class, pointee, global.initializer)?,
                StorageClass::Workgroup => self.global_address(id, pointee, global.initializer.is_some())?,
                // The variable is never accessed, but declares the binding.
                _ => {
                    self.variable(id, class, pointee, &global).and_then(|_| self.global_address(id, pointee, false))?
                }
            };
            return Ok(Object { ty: global.pointer, tree });
        }
        let (class, pointee) = self.types.pointer(global.pointer)?;
        let derived = match class {
            StorageClass::Input if self.kernel.is_some() => {
                Some(self.kernel_builtin(id, self.types.numeric(pointee)?.1)?)
            }
            StorageClass::Input => self.derived_builtin(id),
            _ => None,
        };
        if let Some(value) = derived {
            require(self.types.numeric(pointee)?.1 == self.shape(value), "a built-in has the wrong type")?;
            let variable = self.temporary(pointee)?;
            let deref = self.deref(variable);
            self.builder().inst(Op::Store, Type::VOID, &[deref, value]);
            return Ok(Object { ty: global.pointer, tree: Tree::Leaf(deref) });
        }
        let variable = self.variable(id, class, pointee, &global)?;
        Ok(Object { ty: global.pointer, tree: Tree::Leaf(self.deref(variable)) })
    }

    fn has_address(&self, global: &Global) -> bool {
        matches!(self.types[global.pointer].handle, Some(Handle::Address(_, Some(_))))
    }

    fn variable(&mut self, id: u32, class: StorageClass, pointee: Ty, global: &Global) -> Result<VariableId> {
        let variable =
            global.variable.get().map_or_else(|| self.instantiate(id, class, pointee, global.initializer), Ok)?;
        global.variable.set(Some(variable));
        Ok(variable)
    }

    pub fn binding(&self, id: u32) -> Binding {
        let decoration = |decoration| self.decorations.get(id, decoration).unwrap_or(0);
        Binding { set: decoration(Decoration::DescriptorSet), binding: decoration(Decoration::Binding) }
    }

    fn instantiate(&mut self, id: u32, class: StorageClass, ty: Ty, initializer: Option<u32>) -> Result<VariableId> {
        let innermost = &self.types[self.types.innermost(ty)];
        let block_id = innermost.id;
        let mode = match class {
            StorageClass::UniformConstant => Mode::Opaque,
            StorageClass::Uniform if self.decorations.has(block_id, Decoration::BufferBlock) => Mode::Storage,
            StorageClass::Uniform => Mode::Uniform,
            StorageClass::StorageBuffer => Mode::Storage,
            StorageClass::PushConstant => Mode::PushConstant,
            StorageClass::Input => Mode::Input,
            StorageClass::Output => Mode::Output,
            StorageClass::Workgroup => Mode::Shared,
            StorageClass::Private => Mode::Private,
            _ => return Err(unsupported("storage class", class)),
        };
        let fits = match mode {
            Mode::Opaque => matches!(innermost.kind, Kind::Image(_) | Kind::Sampler | Kind::SampledImage(_)),
            Mode::Uniform | Mode::Storage => innermost.plain && matches!(innermost.kind, Kind::Struct(_)),
            _ => self.types[ty].plain && self.types[ty].sized,
        };
        if !fits {
            return Err(Cause::Mistyped { id, expected: "one that its storage class can hold" });
        }
        let mut name = self.name(id);
        if name.is_empty() {
            name = self.name(block_id);
        }
        let (data_type, interface) = match mode {
            Mode::Input | Mode::Output => self.interface_type(id, ty, self.shader.stage.is_arrayed(mode))?,
            _ => (self.data_type(ty, MatrixLayout::default())?, None),
        };
        let binding = matches!(mode, Mode::Opaque | Mode::Uniform | Mode::Storage).then(|| self.binding(id));
        let initializer = match initializer {
            Some(id) => {
                require(matches!(mode, Mode::Private | Mode::Output | Mode::Shared), "this cannot be initialized")?;
                if !matches!(self.item(id), Some(Item::Global(global)) if self.has_address(global)) {
                    self.constant(id)?;
                }
                let tree = self.tree(id, ty)?;
                Some(self.initializer(&tree)?)
            }
            None => None,
        };
        Ok(self.shader.variables.push(Variable { name, mode, ty: data_type, binding, interface, initializer }))
    }

    pub fn local_variable(&mut self, pointer: Ty, id: u32, mut inst: Instruction) -> Result<Tree> {
        let (class, pointee) = self.types.pointer(pointer)?;
        require(class == StorageClass::Function && inst.word()? == class as u32, "wrong storage class in a function")?;
        let variable = self.temporary(pointee)?;
        self.shader.variables[variable].name = self.name(id);
        let deref = self.deref(variable);
        if let Some(initializer) = inst.optional() {
            self.store_operand(deref, pointee, initializer)?;
        }
        Ok(Tree::Leaf(deref))
    }

    pub fn temporary(&mut self, ty: Ty) -> Result<VariableId> {
        if !(self.types[ty].plain && self.types[ty].sized) {
            return Err(Cause::Unsupported("a pointer, image or sampler in a variable, phi or result".into()));
        }
        let ty = self.data_type(ty, MatrixLayout::default())?;
        Ok(self.function_variable(ty))
    }

    pub fn function_variable(&mut self, ty: TypeId) -> VariableId {
        let name = String::new();
        let variable = Variable { name, mode: Mode::Function, ty, binding: None, interface: None, initializer: None };
        self.shader.variables.push(variable)
    }

    pub fn deref(&mut self, variable: VariableId) -> Value {
        self.builder().inst(Op::Variable(variable), Type::DEREF, &[])
    }
}
