//! Translates a kernel's blocks in the shape that `structure` found for them.

use cranepipe_ir::{Block, Exit, Unroll};

use super::{Construct, Flow, Jump, Next, yielded};
use crate::error::Result;
use crate::reader::Instruction;
use crate::structure::Surroundings;
use crate::translator::Translator;

type Inner<'i, 'a> = &'i mut dyn FnMut(&mut Translator<'a>, &mut Flow<'a>) -> Result<Next>;

impl<'a> Translator<'a> {
    pub(super) fn surrounded(
        &mut self,
        flow: &mut Flow<'a>,
        label: u32,
        around: &Surroundings,
        unroll: Unroll,
    ) -> Result<Next> {
        let mut contents = |this: &mut Self, flow: &mut Flow<'a>| {
            this.followed(flow, &around.followers_in_loop, &mut |this, flow| this.basic_block(flow, label))
        };
        if !around.is_loop_header {
            return contents(self, flow);
        }
        let (first, later) = around.followers_after_loop.split_at(around.followers_after_loop.len().min(1));
        self.followed(flow, later, &mut |this, flow| {
            let jumps: Vec<_> =
                first.iter().map(|&exit| (exit, Jump::Break)).chain([(label, Jump::Continue)]).collect();
            flow.constructs.push(Construct::new(&jumps, true));
            let body = this.block(flow, &mut contents)?;
            this.finish_loop(flow, body, unroll, Some(label), label)?;
            Ok(first.first().map_or(Next::Exit(Exit::Unreachable), |&exit| Next::Label(exit)))
        })
    }

    /// Puts one loop that runs once around `inner` for each follower. The last one's is outermost.
    fn followed(&mut self, flow: &mut Flow<'a>, followers: &[u32], inner: Inner<'_, 'a>) -> Result<Next> {
        let Some((&last, earlier)) = followers.split_last() else { return inner(self, flow) };
        flow.constructs.push(Construct::new(&[(last, Jump::Break)], true));
        let body = self.block(flow, &mut |this, flow| this.followed(flow, earlier, inner))?;
        self.finish_loop(flow, body, Unroll::Unspecified, None, last)
    }

    /// Every case ends in a jump, so the default can follow them.
    pub(super) fn plain_switch(&mut self, flow: &mut Flow<'a>, inst: Instruction) -> Result<Next> {
        let (selector, cases, _) = self.cases(inst)?;
        for case in &cases[1..] {
            let (matches, body) = (self.matches(selector, case), self.branch_to(flow, case.label)?);
            self.push_if(matches, body, Block::empty(yielded()));
        }
        Ok(Next::Label(cases[0].label))
    }
}
