//! Appends to column buffers without `memory.copy`, which leaves compiled code and costs more
//! than a short value does. Apart from the imports, all of the SDK's `unsafe` is here.

use crate::Primitive;
use std::ops::Range;

#[cfg(all(target_arch = "wasm32", target_feature = "simd128"))]
type Block = std::arch::wasm32::v128;
#[cfg(not(all(target_arch = "wasm32", target_feature = "simd128")))]
type Block = u128;

const BLOCK: usize = size_of::<Block>();

/// Values up to this long are copied as whole blocks, running over their end.
const SHORT: usize = 4 * BLOCK;

const HIGH_BITS: u64 = 0x8080_8080_8080_8080;

#[inline(always)]
pub fn push<T: Primitive>(buffer: &mut Vec<u8>, value: T) {
    buffer.reserve(size_of::<T>());
    let len = buffer.len();
    // SAFETY: the room was reserved, and a Primitive has no padding.
    unsafe {
        buffer.as_mut_ptr().add(len).cast::<T>().write_unaligned(value);
        buffer.set_len(len + size_of::<T>());
    }
}

/// Returns the number of values appended.
#[inline(always)]
pub fn extend<T: Primitive>(
    buffer: &mut Vec<u8>,
    values: impl ExactSizeIterator<Item = T>,
) -> usize {
    let promised = values.len();
    buffer.reserve(promised.saturating_mul(size_of::<T>()));
    let len = buffer.len();
    let out = buffer.spare_capacity_mut().as_mut_ptr().cast::<T>();
    let mut count = 0;
    for (i, value) in (0..promised).zip(values) {
        // SAFETY: room for `promised` values was reserved, whatever the iterator goes on to yield.
        unsafe { out.add(i).write_unaligned(value) };
        count += 1;
    }
    // SAFETY: that many values were written.
    unsafe { buffer.set_len(len + count * size_of::<T>()) };
    count
}

/// Appends `bytes`, and returns whether they are all ASCII.
#[inline(always)]
pub fn push_bytes(buffer: &mut Vec<u8>, bytes: &[u8]) -> bool {
    let n = bytes.len();
    if n > SHORT {
        buffer.extend_from_slice(bytes);
        return is_ascii(bytes);
    }
    buffer.reserve(n);
    let len = buffer.len();
    let mut seen = 0;
    // SAFETY: each access lies within the first `n` bytes of the source and of the reserved room,
    // and together they cover all `n`.
    unsafe {
        let (from, to) = (bytes.as_ptr(), buffer.as_mut_ptr().add(len));
        if n >= 8 {
            let mut at = 0;
            while at < n - 8 {
                seen |= transfer::<u64>(from, to, at);
                at += 8;
            }
            seen |= transfer::<u64>(from, to, n - 8);
        } else if n >= 4 {
            seen = u64::from(transfer::<u32>(from, to, 0) | transfer::<u32>(from, to, n - 4));
        } else if n > 0 {
            let ends = transfer::<u8>(from, to, 0) | transfer::<u8>(from, to, n - 1);
            seen = u64::from(ends | transfer::<u8>(from, to, n / 2));
        }
        buffer.set_len(len + n);
    }
    seen & HIGH_BITS == 0
}

/// Appends each range of `source` to `data`, and the length of `data` after it to `offsets`.
/// Returns the number of ranges.
#[inline(always)]
pub fn gather(
    data: &mut Vec<u8>,
    offsets: &mut Vec<u8>,
    source: &[u8],
    mut ranges: impl ExactSizeIterator<Item = Range<usize>>,
) -> usize {
    let promised = ranges.len();
    let overrun_safe_below = source.len().saturating_sub(SHORT);
    offsets.reserve(promised.saturating_mul(4));
    let mut count = 0;
    // The inner loop makes no calls, so that its variables stay in registers.
    while count < promised {
        let run = (promised - count).min(256);
        data.reserve(run * SHORT);
        let (base, mut len) = (data.as_mut_ptr(), data.len());
        let ends = offsets.spare_capacity_mut().as_mut_ptr().cast::<i32>();
        let mut done = 0;
        let mut other = None;
        while done < run {
            let range = ranges.next().expect("an iterator ended before its length");
            let n = range.end.wrapping_sub(range.start);
            if n > SHORT || range.start >= overrun_safe_below {
                other = Some(range);
                break;
            }
            // SAFETY: the source has SHORT bytes from `range.start`. `data` has SHORT bytes of
            // room for each value of the run, and `offsets` has room for every range.
            unsafe {
                let (from, to) = (source.as_ptr().add(range.start), base.add(len));
                transfer::<Block>(from, to, 0);
                if n > BLOCK {
                    transfer::<Block>(from, to, BLOCK);
                    transfer::<Block>(from, to, 2 * BLOCK);
                    transfer::<Block>(from, to, 3 * BLOCK);
                }
                len += n;
                ends.add(done).write_unaligned(len as i32);
            }
            done += 1;
        }
        // SAFETY: the loop wrote that much of both.
        unsafe {
            data.set_len(len);
            offsets.set_len(offsets.len() + done * 4);
        }
        count += done;
        if let Some(range) = other {
            data.extend_from_slice(&source[range]);
            push(offsets, data.len() as i32);
            count += 1;
        }
    }
    count
}

/// # Safety
///
/// Both pointers must be valid for a `T` at `at`, and every bit pattern must be a `T`.
#[inline(always)]
unsafe fn transfer<T: Copy>(from: *const u8, to: *mut u8, at: usize) -> T {
    unsafe {
        let value = from.add(at).cast::<T>().read_unaligned();
        to.add(at).cast::<T>().write_unaligned(value);
        value
    }
}

/// Has no early exit, so that it compiles to SIMD.
#[inline(never)]
pub fn is_ascii(bytes: &[u8]) -> bool {
    let (lines, rest) = bytes.as_chunks::<64>();
    let mut seen = [0u64; 8];
    for line in lines {
        for (seen, word) in seen.iter_mut().zip(line.as_chunks().0) {
            *seen |= u64::from_le_bytes(*word);
        }
    }
    seen.iter().fold(0, |all, word| all | word) & HIGH_BITS == 0 && rest.is_ascii()
}
