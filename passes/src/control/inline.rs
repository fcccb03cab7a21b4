//! Copies each called function into the entry point, and drops the others. Needs `returns` first.

use cranelift_entity::PrimaryMap;
use cranepipe_ir::{Block, Cloner, Exit, Function, FunctionId, Node, Op, Shader, Type, Value, Values};

use super::{guarded, move_into};
use crate::Context;
use crate::emit::Operand;

pub fn run(shader: &mut Shader, _: &mut Context) -> bool {
    if shader.functions.len() == 1 {
        return false;
    }
    let mut main = std::mem::replace(shader.main_mut(), Function::new(""));
    let mut body = std::mem::take(&mut main.body);
    Inliner { callees: &shader.functions, main: &mut main }.block(&mut body);
    main.body = body;
    shader.functions.clear();
    shader.entry = shader.functions.push(main);
    true
}

struct Inliner<'a> {
    callees: &'a PrimaryMap<FunctionId, Function>,
    main: &'a mut Function,
}

impl Inliner<'_> {
    fn block(&mut self, block: &mut Block) {
        let nodes = std::mem::take(&mut block.nodes);
        self.append(nodes, &mut block.nodes);
    }

    fn append(&mut self, nodes: Vec<Node>, out: &mut Vec<Node>) {
        out.reserve(nodes.len());
        for mut node in nodes {
            if let Node::Inst(value) = node
                && let Op::Call(callee) = self.main[value].op
            {
                self.call(value, &self.callees[callee], out);
            } else {
                node.blocks_mut().into_iter().for_each(|inner| self.block(inner));
                out.push(node);
            }
        }
    }

    fn call(&mut self, call: Value, callee: &Function, out: &mut Vec<Node>) {
        let (args, ty): (Values, Type) = (self.main[call].args.clone(), self.main[call].ty);
        let mut cloner = Cloner::between(callee, self.main);
        cloner.bind(&callee.params, &args);
        let Block { nodes, exit } = cloner.block(&callee.body);
        self.append(nodes, out);
        if exit == Exit::Unreachable {
            out.push(Node::If(Box::new(guarded(true.value(self.main), Block::empty(Exit::Unreachable)))));
        }
        if ty != Type::VOID {
            let result = exit.values().first().copied().unwrap_or_else(|| self.main.undef(ty));
            out.push(move_into(self.main, call, result));
        }
    }
}
