//! Finding a block from the middle of a file, by the sync marker before it.

use super::window::Window;
use crate::Marker;
use std::ops::Range;

const MARKER: usize = size_of::<Marker>();

/// Whether the marker looks random, as it should be. Polars writes 1, 2, 3, 4 four times over,
/// which ordinary integers can spell.
pub fn is_distinctive(marker: &Marker) -> bool {
    (0..MARKER).filter(|&i| !marker[..i].contains(&marker[i])).count() >= 8
}

/// Moves to the first offset in `range` that follows the marker; false if there is none.
/// The range starts after the header.
pub fn find_block(window: &mut Window, marker: &Marker, range: Range<u64>) -> bool {
    let mut in_marker = [false; 256];
    marker.iter().for_each(|&byte| in_marker[usize::from(byte)] = true);
    window.seek(range.start - MARKER as u64);
    while window.offset() + (MARKER as u64) < range.end && window.fill(MARKER) {
        let (bytes, mut at) = (window.bytes(), 0);
        while let Some(candidate) = bytes[at..].first_chunk::<MARKER>() {
            if !in_marker[usize::from(candidate[MARKER - 1])] {
                at += MARKER;
            } else if candidate != marker {
                at += 1;
            } else {
                window.consume(at + MARKER);
                return window.offset() < range.end;
            }
        }
        window.consume(at);
    }
    false
}
