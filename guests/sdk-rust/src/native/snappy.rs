//! Snappy blocks, so that a codec's compressed path can be tested without the real host.

/// A valid block made of literals alone.
pub fn store(data: &[u8]) -> Vec<u8> {
    let mut block = Vec::new();
    let mut len = data.len();
    while len >= 0x80 {
        block.push(len as u8 | 0x80);
        len >>= 7;
    }
    block.push(len as u8);
    for literal in data.chunks(256) {
        block.extend([60 << 2, (literal.len() - 1) as u8]);
        block.extend(literal);
    }
    block
}

pub fn decompress(mut block: &[u8]) -> Option<Vec<u8>> {
    let header = block.iter().take(5).position(|&byte| byte < 0x80)?;
    let digits = block.split_off(..=header)?.iter().rev();
    let declared = digits.fold(0, |n, &byte| n << 7 | u64::from(byte & 0x7f));
    let mut data = Vec::new();
    while let Some(&tag) = block.split_off_first() {
        let upper = usize::from(tag >> 2);
        let (len, distance) = match tag & 3 {
            0 => {
                let last = if upper < 60 { upper } else { little_endian(&mut block, upper - 59)? };
                data.extend(block.split_off(..=last)?);
                continue;
            }
            1 => (4 + upper % 8, (upper / 8) << 8 | little_endian(&mut block, 1)?),
            2 => (upper + 1, little_endian(&mut block, 2)?),
            _ => (upper + 1, little_endian(&mut block, 4)?),
        };
        for _ in 0..len {
            data.push(*data.get(data.len().checked_sub(distance)?)?);
        }
    }
    (data.len() as u64 == declared).then_some(data)
}

fn little_endian(block: &mut &[u8], width: usize) -> Option<usize> {
    Some(block.split_off(..width)?.iter().rev().fold(0, |n, &byte| n << 8 | usize::from(byte)))
}
