//! COBOL's zoned (`DISPLAY`) and packed (`COMP-3`) decimals.

use crate::number::{Digits, Number};

/// A zoned number's last digit with its sign, as EBCDIC's zones C and D appear in ASCII.
const POSITIVE: &[u8; 10] = b"{ABCDEFGHI";
const NEGATIVE: &[u8; 10] = b"}JKLMNOPQR";

/// `ascii` allows the negative digits `p` to `y`, which compilers for ASCII machines write.
#[inline(always)]
pub fn read_zoned(text: &[u8], digits: Digits, ascii: bool) -> Option<Number> {
    let (&last, rest) = text.split_last()?;
    let (negative, last) = match last {
        b'0'..=b'9' => (false, last - b'0'),
        b'{' | b'}' => (last == b'}', 0),
        b'A'..=b'I' => (false, last - b'A' + 1),
        b'J'..=b'R' => (true, last - b'J' + 1),
        b'p'..=b'y' if ascii => (true, last - b'p'),
        _ => return None,
    };
    let rest = rest.iter().map(|byte| byte.wrapping_sub(b'0'));
    assemble(negative, rest.chain([last]), digits)
}

#[inline(always)]
pub fn read_packed(bytes: &[u8], digits: Digits) -> Option<Number> {
    let (&last, rest) = bytes.split_last()?;
    let negative = match last & 0xf {
        0xb | 0xd => true,
        0xa.. => false,
        _ => return None,
    };
    assemble(
        negative,
        rest.iter().flat_map(|byte| [byte >> 4, byte & 0xf]).chain([last >> 4]),
        digits,
    )
}

/// There are at most as many values as the precision, and one more if that is even.
#[inline(always)]
fn assemble(negative: bool, values: impl Iterator<Item = u8>, digits: Digits) -> Option<Number> {
    let mut highest = 0;
    let values = values.inspect(|&value| highest = highest.max(value));
    let magnitude = if digits.precision <= 17 {
        values.fold(0u64, |n, value| n.wrapping_mul(10).wrapping_add(value.into())).into()
    } else {
        values.fold(0u128, |n, value| n.saturating_mul(10).saturating_add(value.into()))
    };
    (highest <= 9).then_some(Number { negative, magnitude, scale: digits.scale.into() })
}

/// Fills the empty `text`. The number already fits.
pub fn write_zoned(number: Number, width: usize, signed: bool, text: &mut Vec<u8>) {
    number.write_digits(width, text);
    if signed {
        let zone = if number.unscaled() < 0 { NEGATIVE } else { POSITIVE };
        text[width - 1] = zone[usize::from(text[width - 1] - b'0')];
    }
}

/// Fills the empty `bytes`. The number already fits.
pub fn write_packed(number: Number, width: usize, signed: bool, bytes: &mut Vec<u8>) {
    number.write_digits(2 * width - 1, bytes);
    bytes.push(match (signed, number.unscaled()) {
        (false, _) => 0xf,
        (true, ..0) => 0xd,
        (true, _) => 0xc,
    });
    for i in 0..width {
        bytes[i] = bytes[2 * i] << 4 | bytes[2 * i + 1] & 0xf;
    }
    bytes.truncate(width);
}
