//! Avro files put together from the specification, without the codec's encoder.

pub const MARKER: &[u8; 16] = b"\xf1sync\x00\x80MARKER\xfe\x07\x9c";

pub fn long(value: i64) -> Vec<u8> {
    let (mut bits, mut bytes) = ((value << 1 ^ value >> 63) as u64, Vec::new());
    while bits >= 0x80 {
        bytes.push(bits as u8 | 0x80);
        bits >>= 7;
    }
    bytes.push(bits as u8);
    bytes
}

pub fn bytes(value: impl AsRef<[u8]>) -> Vec<u8> {
    [&long(value.as_ref().len() as i64), value.as_ref()].concat()
}

/// Each block is a row count and the rows' bytes.
pub fn container(header: &[(&str, &str)], marker: &[u8; 16], blocks: &[(i64, Vec<u8>)]) -> Vec<u8> {
    let mut file = [&b"Obj\x01"[..], &long(header.len() as i64)].concat();
    header.iter().for_each(|(key, value)| file.extend([bytes(key), bytes(value)].concat()));
    file.push(0);
    file.extend(marker);
    for (count, rows) in blocks {
        file.extend([&long(*count), &bytes(rows), &marker[..]].concat());
    }
    file
}

/// The schema of a record with one field, `x`.
pub fn record(kind: &str) -> String {
    format!(r#"{{"type":"record","name":"R","fields":[{{"name":"x","type":{kind}}}]}}"#)
}

/// A file of one row, whose field `x` has this type and these bytes.
pub fn single(kind: &str, value: &[u8]) -> Vec<u8> {
    container(&[("avro.schema", &record(kind))], MARKER, &[(1, value.to_vec())])
}
