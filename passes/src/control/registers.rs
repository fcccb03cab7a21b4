//! Takes values out of SSA form, for passes that move control flow. `vars_to_ssa` brings them back, with the phis that
//! their new surroundings need.

use cranelift_entity::PrimaryMap;
use cranepipe_ir::{Builder, DataType, Mode, Number, Op, Type, TypeId, Types, Value, Variable, VariableId};

pub type Variables = PrimaryMap<VariableId, Variable>;

/// A new local variable.
pub fn temporary(variables: &mut Variables, ty: TypeId) -> VariableId {
    let name = String::new();
    variables.push(Variable { name, mode: Mode::Function, ty, binding: None, interface: None, initializer: None })
}

/// A local variable that holds one value.
#[derive(Clone, Copy)]
pub struct Register(VariableId, Type);

impl Register {
    pub fn new(types: &mut Types, variables: &mut Variables, ty: Type) -> Register {
        let number = if ty.bits == 1 { Number::Bool } else { Number::Unsigned };
        let data_type = types.intern(DataType::Numeric { number, ty, stride: u32::from(ty.bits).div_ceil(8) });
        Register(temporary(variables, data_type), ty)
    }

    pub fn load(self, b: &mut Builder) -> Value {
        let deref = b.inst(Op::Variable(self.0), Type::DEREF, &[]);
        b.inst(Op::Load, self.1, &[deref])
    }

    pub fn store(self, b: &mut Builder, value: Value) {
        let deref = b.inst(Op::Variable(self.0), Type::DEREF, &[]);
        b.inst(Op::Store, Type::VOID, &[deref, value]);
    }
}
