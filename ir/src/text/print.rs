//! Prints shaders. Values are numbered in the order in which they appear.

use std::fmt::{self, Write};

use rustc_hash::FxHashMap;

use super::attributes::{Text, print_flag, show};
use super::declarations::print_variable;
use crate::{Block, Exit, Function, Node, Op, Shader, Type, Unroll, Value};

impl fmt::Display for Shader {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let mut out = format!("shader {}", show(&self.stage));
        if let size @ [x, y, z] = self.modes.workgroup_size
            && size != [1; 3]
        {
            write!(out, " workgroup_size {x} {y} {z}")?;
        }
        print_flag(self.modes.early_fragment_tests, "early_fragment_tests", &mut out);
        print_flag(self.modes.sample_shading, "sample_shading", &mut out);
        self.modes.primitives.print(&mut out);
        self.modes.captures.iter().for_each(|capture| capture.print_clause(" capture", &mut out));
        if self.entry.as_u32() != 0 {
            self.entry.print_clause(" entry ", &mut out);
        }
        for (keyword, bytes) in [(" shared_bytes ", self.shared_bytes), (" private_bytes ", self.private_bytes)] {
            if bytes != 0 {
                bytes.print_clause(keyword, &mut out);
            }
        }
        if !self.constant_data.is_empty() {
            write!(out, "\nconstant_data {:?}", self.constant_data)?;
        }
        for (id, variable) in &self.variables {
            write!(out, "\n{id} ")?;
            print_variable(&self.types, variable, &mut out);
        }
        writeln!(f, "{out}")?;
        for (id, function) in &self.functions {
            let mut printer = Printer { function, numbers: FxHashMap::default(), f };
            let params = printer.definitions(&function.params);
            write!(printer.f, "fn {id} {}({params}) ", show(&function.name))?;
            printer.block(&function.body, 0)?;
            writeln!(f)?;
        }
        Ok(())
    }
}

struct Printer<'a, 'f> {
    function: &'a Function,
    numbers: FxHashMap<Value, usize>,
    f: &'a mut fmt::Formatter<'f>,
}

impl Printer<'_, '_> {
    fn value(&mut self, value: Value) -> String {
        let next = self.numbers.len();
        match self.function.as_scalar(value) {
            Some(scalar) => show(&scalar),
            None if self.function[value].op == Op::Undef => format!("undef:{}", self.function[value].ty),
            None => format!("%{}", self.numbers.entry(value).or_insert(next)),
        }
    }

    fn operands(&mut self, values: &[Value]) -> String {
        values.iter().map(|&value| format!(" {}", self.value(value))).collect::<Vec<_>>().join(",")
    }

    fn definitions(&mut self, values: &[Value]) -> String {
        let each = values.iter().map(|&value| format!("{}: {}", self.value(value), self.function[value].ty));
        each.collect::<Vec<_>>().join(", ")
    }

    fn block(&mut self, block: &Block, indent: usize) -> fmt::Result {
        writeln!(self.f, "{{")?;
        for node in &block.nodes {
            write!(self.f, "{:indent$}    ", "")?;
            self.node(node, indent + 4)?;
            writeln!(self.f)?;
        }
        let name = match &block.exit {
            Exit::Yield(values) if values.is_empty() => return write!(self.f, "{:indent$}}}", ""),
            Exit::Yield(_) => "yield",
            Exit::Break(_) => "break",
            Exit::Continue(_) => "continue",
            Exit::Return(_) => "return",
            Exit::Unreachable => "unreachable",
        };
        let operands = self.operands(block.exit.values());
        write!(self.f, "{:indent$}    {name}{operands}\n{:indent$}}}", "", "")
    }

    fn node(&mut self, node: &Node, indent: usize) -> fmt::Result {
        if node.results().first().is_some_and(|&result| self.function[result].ty != Type::VOID) {
            let results = self.definitions(node.results());
            write!(self.f, "{results} = ")?;
        }
        match node {
            Node::Inst(value) => {
                let inst = &self.function[*value];
                let operands = self.operands(&inst.args);
                write!(self.f, "{}{}{operands}", if inst.exact { "exact " } else { "" }, show(&inst.op))
            }
            Node::If(branch) => {
                let condition = self.value(branch.condition);
                write!(self.f, "if {condition} ")?;
                self.block(&branch.then_block, indent)?;
                if branch.else_block == Block::empty(Exit::Yield(Default::default())) {
                    return Ok(());
                }
                write!(self.f, " else ")?;
                self.block(&branch.else_block, indent)
            }
            Node::Loop(repeat) => {
                let params = repeat.params.iter().zip(&repeat.inits);
                let params =
                    params.map(|(&param, &init)| format!("{} = {}", self.definitions(&[param]), self.value(init)));
                let mut header = format!("loop ({})", params.collect::<Vec<_>>().join(", "));
                repeat.source.iter().for_each(|source| source.print_clause(" source ", &mut header));
                if repeat.unroll != Unroll::Unspecified {
                    repeat.unroll.print_clause(" unroll ", &mut header);
                }
                write!(self.f, "{header} ")?;
                self.block(&repeat.body, indent)
            }
        }
    }
}
