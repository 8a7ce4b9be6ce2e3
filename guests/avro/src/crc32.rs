//! The CRC-32 that follows a Snappy block. The ABI has no import for it.

/// The generator divides x^300 + x^155 + x^117 + x^89 + 1, and so also that polynomial with every
/// exponent times 8. A byte can therefore be dropped by adding it to the bytes this far after it.
const TAPS: [usize; 4] = [300 - 155, 300 - 117, 300 - 89, SPAN];
const SPAN: usize = 300;

/// Bytes folded at once: no more than the nearest tap, so that they do not depend on each other.
const LANE: usize = 128;
const LANES: usize = 64;

const TABLE: [u32; 256] = {
    let mut table = [0; 256];
    let mut i = 0;
    while i < 256 {
        let (mut crc, mut bit) = (i as u32, 0);
        while bit < 8 {
            crc = (crc >> 1) ^ ((crc & 1) * 0xedb8_8320);
            bit += 1;
        }
        table[i] = crc;
        i += 1;
    }
    table
};

fn by_table(crc: u32, bytes: &[u8]) -> u32 {
    bytes.iter().fold(crc, |crc, &byte| crc >> 8 ^ TABLE[usize::from(crc as u8 ^ byte)])
}

/// Folds all but the last few hundred bytes into those with SIMD, and looks up only the rest.
pub fn checksum(data: &[u8]) -> u32 {
    let (lanes, _) = data[..data.len().saturating_sub(SPAN)].as_chunks::<LANE>();
    if lanes.is_empty() {
        return !by_table(!0, data);
    }
    // The last SPAN dropped bytes, then room for more. The CRC's initial value inverts the first
    // four bytes of the data, which the farthest tap alone must do.
    let mut dropped = [0; SPAN + LANE * LANES];
    dropped[..4].fill(0xff);
    for group in lanes.chunks(LANES) {
        for (i, lane) in group.iter().enumerate() {
            let near: &mut [u8; SPAN + LANE] = dropped[i * LANE..].first_chunk_mut().unwrap();
            for j in 0..LANE {
                near[SPAN + j] = TAPS.iter().fold(lane[j], |sum, tap| sum ^ near[SPAN + j - tap]);
            }
        }
        dropped.copy_within(group.len() * LANE..group.len() * LANE + SPAN, 0);
    }
    let (next, rest) = data[lanes.len() * LANE..].split_at(SPAN);
    let mut next: [u8; SPAN] = next.try_into().unwrap();
    for tap in TAPS {
        next.iter_mut().zip(&dropped[SPAN - tap..SPAN]).for_each(|(byte, add)| *byte ^= add);
    }
    !by_table(by_table(0, &next), rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_standard_check_value() {
        assert_eq!(checksum(b"123456789"), 0xcbf4_3926);
    }

    #[test]
    fn folding_agrees_with_the_table() {
        let data: Vec<u8> = (0..40_000u32).map(|i| (i.wrapping_mul(i) >> 7) as u8).collect();
        for len in (0..1000).chain((1000..data.len()).step_by(389)) {
            assert_eq!(checksum(&data[..len]), !by_table(!0, &data[..len]), "{len} bytes");
        }
    }
}
