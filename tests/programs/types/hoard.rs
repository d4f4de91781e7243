// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps a known number of bytes behind each of the standard library's containers and pointers.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

pub struct Item {
    pub number: u64,
    pub bytes: Vec<u8>,
}

pub struct Store {
    pub spare: Vec<Item>,
    pub pending: HashMap<String, Item>,
    pub text: String,
    pub items: Vec<Item>,
    pub boxed: Box<Item>,
    pub maybe: Option<Box<Item>>,
    pub shared: Arc<Mutex<Item>>,
    pub by_name: HashMap<String, Item>,
}

#[no_mangle]
pub static mut STORE: Option<Box<Store>> = None;

fn item(size: usize) -> Item {
    Item { number: 1, bytes: vec![1; size] }
}

fn main() {
    // These two keep stale copies of what is moved out of them.
    let mut spare: Vec<Item> = (0..10).map(|_| item(2_000)).collect();
    let mut pending: HashMap<String, Item> = (0..60).map(|n| (n.to_string(), item(1_000))).collect();
    let items = spare.drain(..).collect();
    let by_name = pending.drain().collect();
    let store = Store {
        spare,
        pending,
        text: "x".repeat(10_000),
        items,
        boxed: Box::new(item(30_000)),
        maybe: Some(Box::new(item(40_000))),
        shared: Arc::new(Mutex::new(item(50_000))),
        by_name,
    };
    unsafe { STORE = Some(Box::new(store)) };
}
