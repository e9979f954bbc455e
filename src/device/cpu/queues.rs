//! The unfinished work of all streams, and the order it must keep. Plain data: the scheduler adds the threads.

use std::collections::VecDeque;

use ptxlab_engine::{Kernel, Memory, MemoryError};

use crate::device::{Launch, StreamId};

pub type Operation = Box<dyn FnOnce(&Memory) -> Result<(), MemoryError> + Send>;

pub enum Work {
    Launch(Kernel, Launch, Vec<u8>),
    Operation(Operation),
    /// Holds its stream up until the mark is reached.
    Await(Mark),
}

/// A piece of work. It is reached when that has finished.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    stream: StreamId,
    /// Counts up over all streams, from 1.
    ticket: u64,
}

/// A stream that has unfinished work. An idle stream has no state.
struct Queue {
    stream: StreamId,
    /// With their tickets. The front one is `None` while it runs.
    items: VecDeque<(u64, Option<Work>)>,
    /// The latest ticket that a host thread has waited for.
    awaited: u64,
}

impl Queue {
    fn first(&self) -> Mark {
        Mark { stream: self.stream, ticket: self.items[0].0 }
    }

    fn last(&self) -> Mark {
        Mark { stream: self.stream, ticket: self.items[self.items.len() - 1].0 }
    }
}

#[derive(Default)]
pub struct Queues {
    busy: Vec<Queue>,
    /// The latest ticket given out.
    pub issued: u64,
    /// How many pieces of work have finished.
    pub finished: u64,
}

impl Queues {
    /// Adds work behind all that `pending` names. Gives its mark and the length of its queue.
    pub fn push(&mut self, stream: StreamId, work: Work) -> (Mark, usize) {
        let earlier: Vec<Mark> = self.pending(stream).filter(|mark| mark.stream != stream).collect();
        let index = self.position(stream).unwrap_or_else(|| {
            self.busy.push(Queue { stream, items: VecDeque::new(), awaited: 0 });
            self.busy.len() - 1
        });
        let queue = &mut self.busy[index];
        for work in earlier.into_iter().map(Work::Await).chain([work]) {
            self.issued += 1;
            queue.items.push_back((self.issued, Some(work)));
        }
        (queue.last(), queue.items.len())
    }

    /// What new work on `stream` would wait for. The default stream and the blocking ones wait for one another.
    pub fn pending(&self, stream: StreamId) -> impl Iterator<Item = Mark> {
        self.all_pending().filter(move |Mark { stream: other, .. }| {
            *other == stream || (stream.blocking && other.blocking && [stream, *other].contains(&StreamId::DEFAULT))
        })
    }

    pub fn all_pending(&self) -> impl Iterator<Item = Mark> {
        self.busy.iter().map(Queue::last)
    }

    pub fn is_reached(&self, mark: Mark) -> bool {
        self.position(mark.stream).is_none_or(|index| self.busy[index].first().ticket > mark.ticket)
    }

    /// The work that could start now.
    pub fn ready(&self) -> impl Iterator<Item = Mark> {
        let can_start = |queue: &&Queue| match queue.items[0].1 {
            Some(Work::Await(mark)) => self.is_reached(mark),
            ref work => work.is_some(),
        };
        self.busy.iter().filter(can_start).map(Queue::first)
    }

    /// Whether work that was there when `issued` had this value could start now.
    pub fn has_ready_from(&self, issued: u64) -> bool {
        self.ready().any(|mark| mark.ticket <= issued)
    }

    pub fn has_unstarted(&self) -> bool {
        self.busy.iter().any(|queue| queue.items.back().is_some_and(|(_, work)| work.is_some()))
    }

    /// Notes that a host thread waits for `mark`, which is not reached, and gives the work that has to finish next.
    pub fn demand(&mut self, mut mark: Mark) -> Mark {
        loop {
            let index = self.position(mark.stream).expect("the mark is not reached");
            self.busy[index].awaited = self.busy[index].awaited.max(mark.ticket);
            match self.busy[index].items[0].1 {
                Some(Work::Await(earlier)) if !self.is_reached(earlier) => mark = earlier,
                _ => return self.busy[index].first(),
            }
        }
    }

    pub fn is_awaited(&self, mark: Mark) -> bool {
        self.position(mark.stream).is_some_and(|index| self.busy[index].awaited >= mark.ticket)
    }

    /// Whether no other stream can do anything before the running work at `mark` ends.
    pub fn runs_alone(&self, mark: Mark) -> bool {
        let running = |queue: &Queue| queue.stream != mark.stream && queue.items[0].1.is_none();
        !self.busy.iter().any(running) && self.ready().next().is_none()
    }

    /// Takes the work at the front of a queue, unless it is already running.
    pub fn start(&mut self, mark: Mark) -> Option<Work> {
        let index = self.position(mark.stream)?;
        self.busy[index].items[0].1.take()
    }

    pub fn finish(&mut self, mark: Mark) {
        self.finished += 1;
        if let Some(index) = self.position(mark.stream) {
            self.busy[index].items.pop_front();
            if self.busy[index].items.is_empty() {
                self.busy.remove(index);
            }
        }
    }

    /// Forgets all work. None may be added afterwards.
    pub fn clear(&mut self) {
        self.busy.clear();
    }

    fn position(&self, stream: StreamId) -> Option<usize> {
        self.busy.iter().position(|queue| queue.stream == stream)
    }
}
