//! Moves vectors between registers and checked memory.
//!
//! Every pointer here is the window's start plus what the plan gives for a lane that it describes. The window holds the
//! plan's span and the size of an access, and its start and the offsets are aligned; `Base::of` checks that again.
#![allow(unsafe_code)]

use std::marker::PhantomData;

use bytemuck::Pod;
use ptxlab_ir::primitive::Lane;
use ptxlab_ptx::Space;

use super::local::Local;
use super::plan::{MAX_WINDOW, NOBODY};
use super::{Checked, Mover};
use crate::memory::Window;
use crate::run::mask::VECTORS_PER_WORD;
use crate::run::registers::{Row, Source, merge};
use crate::simd::{Isa, Vector, WIDTH, inlined, ones, vector};

/// What memory holds for one element.
pub trait Element: Pod + Into<u64> {
    /// What a register holds for it.
    type Lane: Lane;

    #[inline(always)]
    fn widen(self) -> Self::Lane {
        Lane::from_bits(self.into())
    }

    fn narrow(lane: Self::Lane) -> Self;
}

macro_rules! elements {
    ($($element:ty: $lane:ty),*) => {$(
        impl Element for $element {
            type Lane = $lane;

            #[inline(always)]
            fn narrow(lane: $lane) -> Self {
                lane as Self
            }
        }
    )*};
}
elements!(u8: u32, u16: u32, u32: u32, u64: u64);

#[derive(Clone, Copy)]
struct Base(*mut u8);

impl Base {
    #[inline(always)]
    fn of<T>(window: Window, checked: &Checked) -> Self {
        debug_assert!(checked.plan.lanes.covers(checked.lanes.mask) && !checked.plan.scattered);
        debug_assert!((window.start().addr() | checked.plan.offset_bits as usize).is_multiple_of(size_of::<T>()));
        assert!(checked.plan.span as usize + size_of::<T>() <= window.size());
        Self(window.start())
    }

    #[inline(always)]
    fn at<T>(self, offset: i32) -> *mut T {
        self.0.wrapping_offset(offset as isize).cast()
    }
}

#[inline(always)]
pub fn widen<T: Element>(elements: Vector<T>) -> Vector<T::Lane> {
    vector(|lane| elements[lane].widen())
}

#[inline(always)]
pub fn narrow<T: Element>(lanes: Vector<T::Lane>) -> Vector<T> {
    vector(|lane| T::narrow(lanes[lane]))
}

/// Whether `class` has all the vectors of the first `words` words, of which there is at least one.
#[inline(always)]
fn has_words(class: u16, words: usize) -> bool {
    words > 0 && (u32::from(class).trailing_ones() as usize) >= VECTORS_PER_WORD * words
}

/// Replaces each lane's element with `update` of the lane and its value, in turn and not atomically.
#[inline(always)]
pub fn update_each<T: Pod>(checked: &Checked, window: Window, update: impl Fn(usize, T) -> T) {
    let base = Base::of::<T>(window, checked);
    checked.lanes.each_lane_of(
        u16::MAX,
        #[inline(always)]
        |lane| {
            let place = base.at::<T>(checked.plan.offset(lane) as i32);
            // SAFETY: the plan describes the lane.
            unsafe { place.write(update(lane, place.read())) }
        },
    );
}

pub struct Load<T, const N: usize>(PhantomData<T>);

impl<T: Element, const N: usize> Mover for Load<T, N> {
    #[inline(always)]
    fn in_window<I: Isa>(isa: I, checked: Checked, window: Window, _: Space) -> bool {
        let base = Base::of::<[T; N]>(window, &checked);
        let Checked { lanes, plan, registers, op } = checked;
        let rows: [&Row<T::Lane>; N] = std::array::from_fn(|index| registers.row(op.results[index]));
        let keeps = lanes.others_wait && op.results[..N].iter().any(|result| result.kept);
        let words = lanes.unmasked_words(keeps);

        if N == 1 && has_words(plan.whole, words) {
            for word in 0..words {
                for index in VECTORS_PER_WORD * word..VECTORS_PER_WORD * (word + 1) {
                    // SAFETY: the plan has all lanes of the vector, in a row.
                    rows[0][index].set(widen(unsafe { base.at::<Vector<T>>(plan.starts[index]).read() }));
                }
            }
            return false;
        }
        let contiguous = if N == 1 { plan.contiguous } else { 0 };
        for index in ones(lanes.vectors & contiguous) {
            let mask = lanes.mask.vector(index);
            // SAFETY: the plan has these lanes, in a row.
            merge(
                isa,
                &rows[0][index],
                mask,
                widen(unsafe { isa.load(plan.lanes.vector(index), base.at::<T>(plan.starts[index])) }),
            );
        }
        for index in ones(lanes.vectors & plan.same) {
            // SAFETY: the plan has a lane there.
            let elements = unsafe { base.at::<[T; N]>(plan.starts[index]).read() };
            for (row, element) in rows.iter().zip(elements) {
                merge(isa, &row[index], lanes.mask.vector(index), [element.widen(); WIDTH]);
            }
        }
        for index in ones(lanes.vectors & plan.windowed) {
            let (start, length, offsets) = (plan.starts[index], u32::from(plan.lengths[index]), plan.offsets.0[index]);
            // Whole vectors are the fastest to load, where the window has them.
            let has_all = start as usize + MAX_WINDOW as usize * size_of::<T>() <= window.size();
            let (from, present) = (
                base.at::<T>(start),
                if has_all && size_of::<T>() < 4 { u64::MAX } else { u64::MAX >> ((64 - length) % 64) },
            );
            let part = inlined(
                #[inline(always)]
                |part| {
                    // SAFETY: the elements that are present lie within the window.
                    widen(unsafe { isa.load((present >> (WIDTH * part)) as u16, from.wrapping_add(WIDTH * part)) })
                },
            );
            let near = [part(0), part(1)];
            let far = if length > 2 * WIDTH as u32 { Some([part(2), part(3)]) } else { None };
            for (element, row) in rows.iter().enumerate() {
                let places = vector(|lane| {
                    (offsets[lane].wrapping_sub(start as u32) / size_of::<T>() as u32).wrapping_add(element as u32)
                });
                let mut values = isa.permute(near, places);
                if let Some(far) = far {
                    let later = isa.mask_of(vector(|lane| u32::from(places[lane] >= 2 * WIDTH as u32).wrapping_neg()));
                    values = isa.select(later, isa.permute(far, places), values);
                }
                merge(isa, &row[index], lanes.mask.vector(index), values);
            }
        }
        let results: [_; N] = std::array::from_fn(|index| registers.lanes(op.results[index]));
        lanes.each_lane_of(!(contiguous | plan.same | plan.windowed), |lane| {
            // SAFETY: the plan describes the lane. A volatile read keeps the compiler from making a slower gather of it.
            let elements = unsafe { base.at::<[T; N]>(plan.offset(lane) as i32).read_volatile() };
            results.iter().zip(elements).for_each(|(result, element)| result[lane].set(element.widen()));
        });
        false
    }

    #[inline(always)]
    fn in_local<I: Isa>(isa: I, checked: Checked, local: &mut Local, first: u32) {
        local.load::<I, T, N>(isa, checked, first);
    }
}

pub struct Store<T, const N: usize>(PhantomData<T>);

impl<T: Element, const N: usize> Mover for Store<T, N> {
    #[inline(always)]
    fn in_window<I: Isa>(isa: I, checked: Checked, window: Window, _: Space) -> bool {
        let base = Base::of::<[T; N]>(window, &checked);
        let Checked { lanes, plan, registers, op } = checked;
        let sources: [Source<T::Lane>; N] =
            std::array::from_fn(|index| registers.source(op.data[index], op.data[index].is_scalar()));

        let mut rest = lanes.vectors & !plan.contiguous;
        for index in ones(lanes.vectors & plan.contiguous) {
            let (mask, to) = (lanes.mask.vector(index), base.at::<T>(plan.starts[index]));
            if mask == u16::MAX {
                for part in 0..N {
                    let owners = vector(|place| ((part * WIDTH + place) / N + place % N * WIDTH) as u32);
                    let values = if N == 1 { sources[0].vector(index) } else { pick(isa, &sources, index, owners) };
                    // SAFETY: the plan has all lanes of the vector, in a row.
                    unsafe { to.cast::<Vector<T>>().add(part).write(narrow(values)) };
                }
            } else if N == 1 {
                // SAFETY: the plan has these lanes, in a row.
                unsafe { isa.store(mask, to, narrow(sources[0].vector(index))) };
            } else {
                rest |= 1 << index;
            }
        }
        if I::STORES_UNDER_MASK {
            for index in ones(rest & plan.invertible) {
                let (mask, to) = (u32::from(lanes.mask.vector(index)), base.at::<T>(plan.starts[index]));
                for (part, owners) in
                    plan.owners[index].iter().enumerate().take(usize::from(plan.lengths[index]).div_ceil(WIDTH))
                {
                    let owners = vector(|place| u32::from(owners[place]));
                    let runs = |owner: u32| (owner != NOBODY.into()) & (mask >> (owner % WIDTH as u32) & 1 != 0);
                    let written = isa.mask_of(vector(|place| u32::from(runs(owners[place])).wrapping_neg()));
                    // SAFETY: each element that has an owner belongs to a lane that the plan describes.
                    unsafe {
                        isa.store(written, to.wrapping_add(WIDTH * part), narrow(pick(isa, &sources, index, owners)))
                    };
                }
            }
            rest &= !plan.invertible;
        }
        let scatter = |lane: usize| {
            let elements: [T; N] = std::array::from_fn(|element| T::narrow(sources[element].lane(lane)));
            // SAFETY: the plan describes the lane.
            unsafe { base.at::<[T; N]>(plan.offset(lane) as i32).write_volatile(elements) };
        };
        ones(rest & plan.same)
            .for_each(|index| scatter(index * WIDTH + lanes.mask.vector(index).trailing_zeros() as usize));
        lanes.each_lane_of(rest & !plan.same, scatter);
        true
    }

    #[inline(always)]
    fn in_local<I: Isa>(isa: I, checked: Checked, local: &mut Local, first: u32) {
        local.store::<I, T, N>(isa, checked, first);
    }
}

/// For each owner, which is a lane plus 16 times the number of a source, that lane of that source.
#[inline(always)]
fn pick<I: Isa, T: Pod, const N: usize>(
    isa: I,
    sources: &[Source<T>; N],
    index: usize,
    owners: Vector<u32>,
) -> Vector<T> {
    let first_two = isa.permute([sources[0].vector(index), sources[1 % N].vector(index)], owners);
    if N <= 2 {
        return first_two;
    }
    let later = isa.mask_of(vector(|place| u32::from(owners[place] >= 2 * WIDTH as u32).wrapping_neg()));
    isa.select(later, isa.permute([sources[2 % N].vector(index), sources[3 % N].vector(index)], owners), first_two)
}
