//! A stack for a thread-local variable.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;

/// It has no destructor, because programs call us from theirs, which run later. Up to one item it owns no memory.
pub struct ThreadStack<T> {
    top: Cell<Option<T>>,
    beneath: ManuallyDrop<RefCell<Vec<T>>>,
}

impl<T: Copy> ThreadStack<T> {
    pub const fn new() -> Self {
        Self { top: Cell::new(None), beneath: ManuallyDrop::new(RefCell::new(Vec::new())) }
    }

    pub fn top(&self) -> Option<T> {
        self.top.get()
    }

    pub fn replace_top(&self, item: T) {
        self.top.set(Some(item));
    }

    pub fn push(&self, item: T) {
        self.beneath.borrow_mut().extend(self.top.replace(Some(item)));
    }

    pub fn pop(&self) -> Option<T> {
        let mut beneath = self.beneath.borrow_mut();
        let uncovered = beneath.pop();
        beneath.shrink_to_fit();
        self.top.replace(uncovered)
    }
}
