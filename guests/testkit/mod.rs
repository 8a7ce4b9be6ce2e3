//! Seeded inputs for the crates' property and fuzz tests. Each test suite includes it by path,
//! since the SDK's `Cargo.toml` is copied into authors' projects and can name no other crate.

// No suite uses all of it.
#![allow(dead_code)]

pub mod tables;

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

/// Runs `case` with the seeds below `count`, or that many times `$FLETCH_TEST_SCALE`.
pub fn for_seeds(count: u64, case: impl Fn(&mut Random)) {
    let scale = std::env::var("FLETCH_TEST_SCALE").map_or(1, |scale| scale.parse().unwrap());
    for seed in 0..count * scale {
        let outcome = catch_unwind(AssertUnwindSafe(|| case(&mut Random(seed))));
        assert!(outcome.is_ok(), "seed {seed} failed");
    }
}

/// SplitMix64.
pub struct Random(u64);

impl Random {
    pub fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let z = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let z = (z ^ z >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        z ^ z >> 31
    }

    pub fn below(&mut self, bound: usize) -> usize {
        (self.word() % bound as u64) as usize
    }

    pub fn one_in(&mut self, chances: usize) -> bool {
        self.below(chances) == 0
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }

    /// An integer from `min` to `max`. Each length is as likely, and so are the two ends.
    pub fn integer(&mut self, min: i128, max: i128) -> i128 {
        if self.one_in(8) {
            return self.pick(&[min, max]);
        }
        let bits = 128 - max.leading_zeros() as usize;
        let wide = (u128::from(self.word()) << 64 | u128::from(self.word())) as i128;
        let value = wide >> (127 - self.below(bits + 1));
        (if min == 0 && value < 0 { !value } else { value }).clamp(min, max)
    }

    pub fn bytes(&mut self, len: usize) -> Vec<u8> {
        (0..len).map(|_| self.word() as u8).collect()
    }

    pub fn text(&mut self, len: usize, alphabet: &str) -> String {
        let alphabet: Vec<_> = alphabet.chars().collect();
        (0..len).map(|_| self.pick(&alphabet)).collect()
    }

    /// Consecutive ranges, some of them empty, that cover `len` bytes.
    pub fn splits(&mut self, len: usize) -> Vec<Range<u64>> {
        let mut cuts: Vec<_> = (0..self.below(12)).map(|_| self.below(len + 1) as u64).collect();
        cuts.extend([0, len as u64]);
        cuts.sort_unstable();
        cuts.windows(2).map(|pair| pair[0]..pair[1]).collect()
    }

    /// `file` with a few bytes changed, dropped, added or repeated, or its end cut off.
    pub fn mutate(&mut self, file: &[u8]) -> Vec<u8> {
        let mut file = file.to_vec();
        for _ in 0..=self.below(3) {
            if file.is_empty() {
                break;
            }
            let at = self.below(file.len());
            let end = file.len().min(at + 1 + self.below(12));
            match self.below(12) {
                0 => file.truncate(at),
                1 => drop(file.drain(at..end)),
                2 => file.insert(at, self.word() as u8),
                3 => drop(file.splice(at..at, file[at..end].to_vec())),
                4 => file[at..end].fill(self.pick(&[0, 0x80, 0xff, b' ', b'9'])),
                5 | 6 => file[at] = file[self.below(file.len())],
                7 | 8 => file[at] = self.word() as u8,
                _ => file[at] ^= 1 << self.below(8),
            }
        }
        file
    }
}
