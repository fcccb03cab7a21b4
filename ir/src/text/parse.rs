//! Parses shaders. What it accepts may still fail the verifier.

use rustc_hash::FxHashMap;

use super::attributes::Text;
use super::declarations::parse_variable;
use super::tokens::{ParseError, Result, Tokens};
use crate::{Block, Exit, Function, FunctionId, If, Inst, Loop, Node, Op, Scalar, Shader, Type, Unroll, Value, Values};

impl std::str::FromStr for Shader {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Shader> {
        let tokens = &mut Tokens::new(text);
        tokens.expect("shader")?;
        let mut shader = Shader::new(Text::parse(tokens)?);
        if tokens.eat("workgroup_size") {
            shader.modes.workgroup_size = [u32::parse(tokens)?, u32::parse(tokens)?, u32::parse(tokens)?];
        }
        shader.modes.early_fragment_tests = tokens.eat("early_fragment_tests");
        shader.modes.sample_shading = tokens.eat("sample_shading");
        shader.modes.primitives = Text::parse(tokens)?;
        while let Some(capture) = Text::parse_clause("capture", tokens)? {
            shader.modes.captures.push(capture);
        }
        shader.entry = FunctionId::parse_clause("entry", tokens)?.unwrap_or(shader.entry);
        shader.shared_bytes = u32::parse_clause("shared_bytes", tokens)?.unwrap_or(0);
        shader.private_bytes = u32::parse_clause("private_bytes", tokens)?.unwrap_or(0);
        if tokens.eat("constant_data") {
            shader.constant_data = tokens.list(["[", "]"], u8::parse)?;
        }
        while tokens.eat(&shader.variables.next_key().to_string()) {
            shader.variables.push(parse_variable(&mut shader.types, tokens)?);
        }
        shader.functions.clear();
        while !tokens.peek().is_empty() || !shader.functions.is_valid(shader.entry) {
            tokens.expect("fn")?;
            tokens.expect(&shader.functions.next_key().to_string())?;
            let mut parser = Parser { function: Function::new(&String::parse(tokens)?), names: FxHashMap::default() };
            parser.function.params = tokens.list(["(", ")"], |tokens| parser.definition(tokens))?.into();
            parser.function.body = parser.block(tokens)?;
            shader.functions.push(parser.function);
        }
        Ok(shader)
    }
}

struct Parser<'a> {
    function: Function,
    names: FxHashMap<&'a str, Value>,
}

impl<'a> Parser<'a> {
    /// `%name: type`, as a phi until an instruction takes its place.
    fn definition(&mut self, tokens: &mut Tokens<'a>) -> Result<Value> {
        let is_new = |name: &&str| name.starts_with('%') && !self.names.contains_key(name);
        let name = tokens.take("a new name", |name| Some(name).filter(is_new))?;
        tokens.expect(":")?;
        let value = self.function.phi(Text::parse(tokens)?);
        self.names.insert(name, value);
        Ok(value)
    }

    fn value(&mut self, tokens: &mut Tokens<'a>) -> Result<Value> {
        if tokens.peek().starts_with('%') {
            tokens.take("a defined value", |name| self.names.get(name).copied())
        } else if tokens.eat("undef") {
            tokens.expect(":")?;
            Ok(self.function.undef(Text::parse(tokens)?))
        } else {
            Scalar::parse(tokens).map(|scalar| self.function.constant(Type::scalar(scalar.size), scalar.bits))
        }
    }

    /// The values up to the end of the line or the block.
    fn operands(&mut self, tokens: &mut Tokens<'a>) -> Result<Values> {
        let mut values = Values::new();
        while if values.is_empty() { !tokens.starts_line() && tokens.peek() != "}" } else { tokens.eat(",") } {
            values.push(self.value(tokens)?);
        }
        Ok(values)
    }

    fn block(&mut self, tokens: &mut Tokens<'a>) -> Result<Block> {
        tokens.open("{")?;
        let mut nodes = Vec::new();
        let exit = loop {
            let exit: fn(Values) -> Exit = match tokens.peek() {
                "}" => break Exit::Yield(Values::new()),
                "yield" => Exit::Yield,
                "break" => Exit::Break,
                "continue" => Exit::Continue,
                "return" => |values| Exit::Return(values.first().copied()),
                "unreachable" => |_| Exit::Unreachable,
                _ => {
                    nodes.push(self.node(tokens)?);
                    continue;
                }
            };
            tokens.advance();
            break exit(self.operands(tokens)?);
        };
        tokens.close("}")?;
        Ok(Block { nodes, exit })
    }

    fn node(&mut self, tokens: &mut Tokens<'a>) -> Result<Node> {
        let mut results = Values::new();
        while tokens.peek().starts_with('%') {
            results.push(self.definition(tokens)?);
            if !tokens.eat(",") {
                tokens.expect("=")?;
            }
        }
        if tokens.eat("if") {
            let (condition, then_block) = (self.value(tokens)?, self.block(tokens)?);
            let else_block =
                if tokens.eat("else") { self.block(tokens)? } else { Block::empty(Exit::Yield(Values::new())) };
            return Ok(Node::If(Box::new(If { condition, then_block, else_block, results })));
        }
        if tokens.eat("loop") {
            let header = tokens.list(["(", ")"], |tokens| {
                let param = self.definition(tokens)?;
                tokens.expect("=")?;
                Ok((param, self.value(tokens)?))
            })?;
            let (params, inits) = header.into_iter().unzip();
            let source = u32::parse_clause("source", tokens)?;
            let unroll = Unroll::parse_clause("unroll", tokens)?.unwrap_or_default();
            return Ok(Node::Loop(Box::new(Loop {
                params,
                inits,
                body: self.block(tokens)?,
                results,
                unroll,
                source,
            })));
        }
        let value = match results[..] {
            [] => self.function.phi(Type::VOID),
            [value] => value,
            _ => return Err(tokens.expected("`if` or `loop` after several results")),
        };
        let (exact, op) = (tokens.eat("exact"), Op::parse(tokens)?);
        self.function[value] = Inst { op, exact, ty: self.function[value].ty, args: self.operands(tokens)? };
        Ok(Node::Inst(value))
    }
}
