//! The copies that only arrays have.

use super::array;
use crate::cuda::code::{Code, Result, ensure};
use crate::cuda::driver::Handle;
use crate::cuda::driver::copy::{Side, Transfer};
use crate::cuda::runtime::copy::{TO_DEVICE, TO_HOST, directed};

/// One end of a copy.
#[derive(Clone, Copy)]
pub enum End {
    /// An array, with a byte of a row and that row.
    Array(Handle, u64, u64),
    /// An address and a pitch.
    Memory(u64, u64),
}

impl End {
    fn side(self, [width, height]: [u64; 2]) -> Result<Side> {
        match self {
            Self::Array(handle, x, y) => array::side(handle, [x, y, 0], [width, height, 1]),
            Self::Memory(address, pitch) => Ok(Side::pitched(address, pitch, height)),
        }
    }

    /// The end `offset` bytes on, where an array's rows follow each other, and how many bytes are then left in the row.
    fn after(self, offset: u64) -> Result<(Self, u64)> {
        Ok(match self {
            Self::Array(handle, x, y) => {
                let (row, x) = (array::find(handle, false)?.image.row_bytes(), x.saturating_add(offset));
                (Self::Array(handle, x % row, y.saturating_add(x / row)), row - x % row)
            }
            Self::Memory(address, pitch) => (Self::Memory(address.saturating_add(offset), pitch), u64::MAX),
        })
    }
}

fn transfer(to: End, from: End, size @ [width, height]: [u64; 2], kind: u32) -> Result<Transfer> {
    let on_host = [kind & !TO_HOST == 0, kind & !TO_DEVICE == 0];
    let misdirected =
        [to, from].into_iter().zip(on_host).any(|(end, on_host)| on_host && matches!(end, End::Array(..)));
    ensure(!misdirected, Code::InvalidMemcpyDirection)?;
    let too_narrow = |end| matches!(end, End::Memory(_, pitch) if pitch < width && height > 1);
    ensure(!too_narrow(to) && !too_narrow(from), Code::InvalidPitchValue)?;
    directed(Transfer { to: to.side(size)?, from: from.side(size)?, extent: [width, height, 1] }, kind)
}

pub fn rows(to: End, from: End, size: [u64; 2], kind: u32, stream: Option<Handle>) -> Result {
    transfer(to, from, size, kind)?.submit(stream)
}

/// Copies `count` bytes, going on from the end of an array's row to the next.
pub fn run(to: End, from: End, count: u64, kind: u32, stream: Option<Handle>) -> Result {
    let (mut pieces, mut done) = (Vec::new(), 0);
    while done < count {
        let ((to, room), (from, left)) = (to.after(done)?, from.after(done)?);
        let width = room.min(left).min(count - done);
        pieces.push(transfer(to, from, [width, 1], kind)?);
        done += width;
    }
    pieces.into_iter().try_for_each(|piece| piece.submit(stream))
}
