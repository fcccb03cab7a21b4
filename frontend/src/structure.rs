//! Finds the structure of a kernel's control flow, which declares none.
//!
//! A block with one way in follows its predecessor. Any other *follows* its immediate dominator, and is reached by a
//! break from a loop that runs once. What a real loop leaves to follows that loop, so that invocations meet again there.

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use crate::blocks::Blocks;
use crate::error::{Cause, Limit, Result};

/// What stands around a block. Followers are in the order in which they run.
#[derive(Clone, Default)]
pub struct Surroundings {
    pub is_loop_header: bool,
    pub followers_in_loop: SmallVec<[u32; 2]>,
    pub followers_after_loop: SmallVec<[u32; 2]>,
}

/// The reachable blocks in reverse postorder.
fn order(blocks: &mut Blocks) -> Result<Vec<u32>> {
    let (mut finished, mut seen) = (Vec::new(), rustc_hash::FxHashSet::from_iter([blocks.entry]));
    let mut stack = vec![(blocks.entry, 0)];
    while let Some((label, next)) = stack.pop() {
        match blocks.get(label)?.successors.iter().nth_back(next) {
            Some(&successor) => {
                stack.push((label, next + 1));
                stack.extend(seen.insert(successor).then_some((successor, 0)));
            }
            None => finished.push(label),
        }
    }
    finished.reverse();
    Ok(finished)
}

/// By label.
pub fn find(blocks: &mut Blocks) -> Result<FxHashMap<u32, Surroundings>> {
    let labels = order(blocks)?;
    let numbers: FxHashMap<u32, usize> = labels.iter().copied().zip(0..).collect();
    let mut predecessors = vec![Vec::new(); labels.len()];
    for (from, &label) in labels.iter().enumerate() {
        blocks.get(label)?.successors.iter().for_each(|to| predecessors[numbers[to]].push(from));
    }

    // If every loop has one entry, the edges that go back do not change the dominators.
    let mut dominators = vec![0; labels.len()];
    for block in 1..labels.len() {
        let forward = predecessors[block].iter().copied().filter(|&from| from < block);
        let common = |mut a: usize, mut b: usize| {
            while a != b {
                (a, b) = (dominators[a.max(b)], a.min(b));
            }
            a
        };
        dominators[block] = forward.reduce(common).unwrap_or(0);
    }

    // The headers of the loops around each block, the innermost first.
    let mut loops = vec![SmallVec::<[usize; 4]>::new(); labels.len()];
    for header in (0..labels.len()).rev() {
        let mut pending: Vec<_> = predecessors[header].iter().copied().filter(|&from| from >= header).collect();
        loops[header].extend((!pending.is_empty()).then_some(header));
        while let Some(block) = pending.pop() {
            if block < header {
                return Err(Cause::Unsupported("a loop with more than one entry".into()));
            } else if loops[block].last() != Some(&header) {
                loops[block].push(header);
                Limit::CONTROL_NESTING.check(loops[block].len())?;
                pending.extend(&predecessors[block]);
            }
        }
    }

    let mut found = FxHashMap::<u32, Surroundings>::default();
    for (block, &label) in labels.iter().enumerate() {
        found.entry(label).or_default().is_loop_header = loops[block].first() == Some(&block);
        let dominator = dominators[block];
        if let Some(&left) = loops[dominator].iter().rfind(|header| !loops[block].contains(header)) {
            found.entry(labels[left]).or_default().followers_after_loop.push(label);
        } else if predecessors[block].iter().filter(|&&from| from < block).count() > 1 {
            found.entry(labels[dominator]).or_default().followers_in_loop.push(label);
        }
    }
    Ok(found)
}
