// SPDX-License-Identifier: GPL-2.0-or-later
// Keeps hash maps of several sizes until the end. With an argument it also loses one, with a 1001-byte value.

use std::collections::HashMap;

static mut KEPT: [Option<HashMap<u64, Vec<u8>>>; 4] = [None, None, None, None];

#[inline(never)]
fn table(count: u64, size: usize) -> HashMap<u64, Vec<u8>> {
    let mut map: HashMap<_, _> = (0..count).map(|key| (key, vec![1; size])).collect();
    map.retain(|key, _| key % 3 != 1);
    map
}

#[inline(never)]
fn lose() {
    std::mem::forget(table(1, 1001));
}

fn main() {
    for (index, count) in [1, 7, 14, 3000].into_iter().enumerate() {
        unsafe { KEPT[index] = Some(table(count, 10)) };
    }
    if std::env::args().count() > 1 {
        lose();
    }
}
