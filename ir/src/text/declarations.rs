//! Data types and variables as text.

use std::fmt::Write;

use super::attributes::{Text, parse_type, show};
use super::tokens::{Result, Tokens};
use crate::{Binding, DataType, Initializer, Interface, Member, Number, Type, TypeId, Types, Variable};

/// The stride that goes without saying.
fn packed_stride(ty: Type) -> u32 {
    u32::from(ty.bits).div_ceil(8)
}

fn print_type(types: &Types, id: TypeId, out: &mut String) {
    match &types[id] {
        DataType::Numeric { number, ty, stride } => {
            let _ = write!(out, "{}{ty}", show(number));
            if *stride != packed_stride(*ty) {
                stride.print_clause(" stride ", out);
            }
        }
        DataType::Array { element, length, stride } => {
            out.push('[');
            print_type(types, *element, out);
            length.iter().for_each(|length| length.print_clause("; ", out));
            out.push(']');
            if *stride != 0 {
                stride.print_clause(" stride ", out);
            }
        }
        DataType::Struct { members } => {
            out.push('{');
            for (index, member) in members.iter().enumerate() {
                let _ = write!(out, "{}{}: ", if index == 0 { "" } else { ", " }, member.offset);
                print_type(types, member.ty, out);
                member.interface.iter().for_each(|interface| interface.print_clause(" at ", out));
            }
            out.push('}');
        }
        DataType::Image(image) => image.print_clause("image ", out),
        DataType::Sampler => out.push_str("sampler"),
        DataType::SampledImage(image) => image.print_clause("sampled_image ", out),
    }
}

fn parse_data_type(types: &mut Types, tokens: &mut Tokens) -> Result<TypeId> {
    let ty = if tokens.peek() == "[" {
        tokens.open("[")?;
        let (element, length) = (parse_data_type(types, tokens)?, u32::parse_clause(";", tokens)?);
        tokens.close("]")?;
        DataType::Array { element, length, stride: u32::parse_clause("stride", tokens)?.unwrap_or(0) }
    } else if tokens.peek() == "{" {
        let members = tokens.list(["{", "}"], |tokens| {
            let offset = u32::parse(tokens)?;
            tokens.expect(":")?;
            Ok(Member {
                offset,
                ty: parse_data_type(types, tokens)?,
                interface: Interface::parse_clause("at", tokens)?,
            })
        })?;
        DataType::Struct { members }
    } else if tokens.eat("image") {
        DataType::Image(Text::parse(tokens)?)
    } else if tokens.eat("sampled_image") {
        DataType::SampledImage(Text::parse(tokens)?)
    } else if tokens.eat("sampler") {
        DataType::Sampler
    } else {
        let (number, ty) = tokens.take("a data type", |word| {
            let (number, ty) = word.split_at_checked(1)?;
            Some((Number::parse(&mut Tokens::new(number)).ok()?, parse_type(ty)?))
        })?;
        DataType::Numeric { number, ty, stride: u32::parse_clause("stride", tokens)?.unwrap_or(packed_stride(ty)) }
    };
    Ok(types.intern(ty))
}

pub fn print_variable(types: &Types, variable: &Variable, out: &mut String) {
    let _ = write!(out, "{}: {} ", show(&variable.name), show(&variable.mode));
    print_type(types, variable.ty, out);
    variable.binding.iter().for_each(|binding| binding.print_clause(" binding ", out));
    variable.interface.iter().for_each(|interface| interface.print_clause(" at ", out));
    variable.initializer.iter().for_each(|initializer| initializer.print_clause(" = ", out));
}

pub fn parse_variable(types: &mut Types, tokens: &mut Tokens) -> Result<Variable> {
    let name = String::parse(tokens)?;
    tokens.expect(":")?;
    Ok(Variable {
        name,
        mode: Text::parse(tokens)?,
        ty: parse_data_type(types, tokens)?,
        binding: Binding::parse_clause("binding", tokens)?,
        interface: Interface::parse_clause("at", tokens)?,
        initializer: Initializer::parse_clause("=", tokens)?,
    })
}
