//! Observers: `check` looks for memory errors and races, and `profile` counts what kernels execute.
//!
//! A device that is observed compiles its kernels with probes, which are operations like any other. Other devices run
//! none of this. The state has three levels: the device, a launch, and the block that a host thread is running.

mod addresses;
pub mod check;
mod code;
pub mod profile;
mod site;

use std::cell::RefCell;
use std::rc::Rc;
use std::sync::Arc;

use ptxlab_ir::Observing;

use self::addresses::Addresses;
use self::check::{BlockCheck, Checker, LaunchCheck};
pub use self::code::Location;
use self::profile::{BlockProfile, Profiler, Tally};
pub use self::site::{AccessSite, Site, SiteKind, Sites};
use crate::memory::Region;
use crate::run::{Context, LANES, Strip};
use crate::{Finding, Kernel, Launch};

/// What a device looks for while it runs kernels.
#[derive(Clone)]
pub enum Observe {
    /// Memory errors and races. The function gets a launch's findings when that ends, and the host's at once.
    Check(Arc<dyn Fn(Finding) + Send + Sync>),
    /// The counts that [`Engine::counts`](crate::Engine::counts) gives.
    Profile,
}

#[derive(Default)]
pub enum DeviceObserver {
    #[default]
    None,
    Check(Arc<Checker>),
    Profile(Profiler),
}

impl DeviceObserver {
    pub fn new(observe: Observe) -> Self {
        match observe {
            Observe::Check(sink) => Self::Check(Arc::new(Checker::new(sink))),
            Observe::Profile => Self::Profile(Profiler::default()),
        }
    }

    pub fn observing(&self) -> Observing {
        match self {
            Self::None => Observing::No,
            Self::Check(_) => Observing::Check,
            Self::Profile(_) => Observing::Profile,
        }
    }

    pub fn checker(&self) -> Option<&Arc<Checker>> {
        if let Self::Check(checker) = self { Some(checker) } else { None }
    }
}

pub enum LaunchObserver {
    Check(Arc<LaunchCheck>),
    Profile(Arc<Tally>),
}

impl LaunchObserver {
    pub fn new(kernel: &Kernel, program: &crate::code::Program, launch: &Launch) -> Option<Self> {
        let code = || program.probes.code(kernel, program);
        match &kernel.memory().observer {
            DeviceObserver::None => None,
            DeviceObserver::Check(checker) => {
                Some(Self::Check(Arc::new(LaunchCheck::new(checker, kernel, code(), program, launch))))
            }
            DeviceObserver::Profile(profiler) => Some(Self::Profile(profiler.launch(code(), &program.probes))),
        }
    }

    /// Gives the strips of a block their observer.
    pub fn attach(&self, strips: &mut [Strip], shared: &Region, context: &Context) {
        let observer = match self {
            Self::Check(launch) => {
                BlockObserver::Check(Box::new(BlockCheck::new(launch, strips.len(), shared, context)))
            }
            Self::Profile(tally) => BlockObserver::Profile(BlockProfile::new(tally, strips.len())),
        };
        let block = Rc::new(RefCell::new((observer, Addresses::default())));
        for (number, strip) in strips.iter_mut().enumerate() {
            strip.seat = Some(Seat { block: block.clone(), number });
        }
    }
}

enum BlockObserver {
    Check(Box<BlockCheck>),
    Profile(BlockProfile),
}

/// A strip's place in an observed block.
#[derive(Clone)]
pub struct Seat {
    block: Rc<RefCell<(BlockObserver, Addresses)>>,
    /// Which strip of the block it is.
    number: usize,
}

impl Seat {
    #[inline(always)]
    fn of(strip: &Strip) -> Self {
        strip.seat.clone().expect("only observed launches have probes")
    }

    /// The index in the block of the thread in lane 0.
    fn first_thread(&self) -> usize {
        self.number * LANES
    }
}
