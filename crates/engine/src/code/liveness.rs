//! Where each value is live, for one thread. The prologues' values and constants are always live and are left out.

use cranelift_entity::SecondaryMap;
use ptxlab_ir::{Block, Function, Op, Value};
use smallvec::SmallVec;

/// Points in a function's order, as inclusive ranges that are sorted and apart.
#[derive(Clone, Default)]
pub struct Ranges(SmallVec<[(u32, u32); 1]>);

impl Ranges {
    /// Adds a range without restoring the order. Walking up a function mostly gives neighbours, which join at once.
    fn add(&mut self, (start, end): (u32, u32)) {
        match self.0.last_mut() {
            Some(last) if start <= last.1 + 1 && last.0 <= end + 1 => *last = (last.0.min(start), last.1.max(end)),
            _ => self.0.push((start, end)),
        }
    }

    fn normalise(&mut self) {
        let mut ranges = std::mem::take(&mut self.0);
        ranges.sort_unstable();
        ranges.into_iter().for_each(|range| self.add(range));
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        other.0.iter().any(|&(start, end)| {
            self.0.get(self.0.partition_point(|range| range.1 < start)).is_some_and(|range| range.0 <= end)
        })
    }

    pub fn absorb(&mut self, other: Self) {
        self.0.extend(other.0);
        self.normalise();
    }

    /// The first and last point.
    pub fn hull(&self) -> Option<(u32, u32)> {
        Some((self.0.first()?.0, self.0.last()?.1))
    }
}

pub struct Liveness {
    pub ranges: SecondaryMap<Value, Ranges>,
    /// Whether the value is live at the start of any block, where threads may wait.
    pub crosses_blocks: SecondaryMap<Value, bool>,
    /// The values that are live at the start of each block, its parameters first.
    pub live_in: SecondaryMap<Block, Vec<Value>>,
}

impl Liveness {
    pub fn of(function: &Function) -> Self {
        let count = function.values().len();
        let (ranges, crosses_blocks) = (SecondaryMap::with_capacity(count), SecondaryMap::with_capacity(count));
        let mut this = Self { ranges, crosses_blocks, live_in: SecondaryMap::new() };
        let mut spans = SecondaryMap::<Block, (u32, u32)>::new();
        let mut defined = SecondaryMap::<Value, Option<(Block, u32)>>::with_capacity(count);
        let mut uses = Vec::new();
        let mut point = 0;
        for &block in &function.order {
            let (data, start) = (&function.blocks[block], point);
            for &param in &data.params {
                (defined[param], this.crosses_blocks[param]) = (Some((block, start)), true);
                this.ranges[param].add((start, start));
            }
            this.live_in[block] = data.params.clone();
            for inst in data.insts.iter().map(|&inst| &function.insts[inst]) {
                point += 2;
                // Only a primitive reads each lane before it writes it, so only there can a result replace an operand.
                let read = if matches!(inst.op, Op::Prim(_)) { point - 1 } else { point };
                uses.extend(inst.args.iter().map(|&arg| (arg, block, read)));
                for &result in &inst.results {
                    defined[result] = Some((block, point));
                    this.ranges[result].add((point, point));
                }
            }
            uses.extend(data.ending_uses().map(|value| (value, block, point + 1)));
            spans[block] = (start, point + 1);
            point += 2;
        }

        uses.retain(|&(value, block, read)| match defined[value] {
            Some((home, written)) if home == block => {
                this.ranges[value].add((written, read));
                false
            }
            elsewhere => elsewhere.is_some(),
        });
        uses.sort_unstable_by_key(|&(value, _, read)| (value, std::cmp::Reverse(read)));
        let incoming = function.incoming();
        let mut stack = Vec::new();
        for uses in uses.chunk_by(|a, b| a.0 == b.0) {
            let value = uses[0].0;
            let (home, written) = defined[value].expect("others were dropped");
            stack.extend(uses.iter().map(|&(_, block, read)| (block, read)));
            while let Some((block, until)) = stack.pop() {
                this.ranges[value].add((if block == home { written } else { spans[block].0 }, until));
                if block != home && this.live_in[block].last() != Some(&value) {
                    this.live_in[block].push(value);
                    stack.extend(incoming[block].iter().map(|&(source, _)| (source, spans[source].1)));
                }
            }
            this.ranges[value].normalise();
            this.crosses_blocks[value] = true;
        }
        this
    }
}
