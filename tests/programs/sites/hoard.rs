// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps memory in the standard library's containers, and loses a vector.
use std::collections::{BTreeMap, HashMap};
use std::sync::Mutex;

static INDEX: Mutex<Option<HashMap<u64, u64>>> = Mutex::new(None);
static NAMES: Mutex<Vec<Name>> = Mutex::new(Vec::new());
static TREE: Mutex<Option<BTreeMap<u64, u64>>> = Mutex::new(None);

struct Name(String);

impl From<u64> for Name {
    #[inline(never)]
    fn from(number: u64) -> Name {
        let name = Name(format!("{:0100}", number));
        assert!(!name.0.is_empty());
        name
    }
}

#[inline(never)]
fn fill_index() {
    let mut index = INDEX.lock().unwrap();
    for key in 0..2000 {
        index.get_or_insert_with(HashMap::new).insert(key, key);
    }
}

#[inline(never)]
fn fill_names() {
    for number in 0..500 {
        NAMES.lock().unwrap().push(Name::from(number));
    }
}

#[inline(never)]
fn fill_tree() {
    let mut tree = TREE.lock().unwrap();
    for key in 0..1000 {
        tree.get_or_insert_with(BTreeMap::new).insert(key, key);
    }
}

fn main() {
    fill_index();
    fill_names();
    fill_tree();
}
