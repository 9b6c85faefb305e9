//! A second implementation of the binary header, from the specification.

/// Makes the checksums right again, as in a file that was crafted.
pub fn reseal(file: &mut [u8]) {
    let crc = |bytes: &[u8]| {
        let step = |crc: u32, _| (crc >> 1) ^ (0xEDB8_8320 * (crc & 1));
        (!bytes.iter().fold(!0, |crc, &byte| (0..8).fold(crc ^ u32::from(byte), step))).to_le_bytes()
    };
    let mut start = 40;
    for at in [12, 20, 28] {
        let end = (start + u32::from_le_bytes(file[at..at + 4].try_into().unwrap()) as usize).min(file.len());
        let checksum = crc(&file[start..end]);
        file[at + 4..at + 8].copy_from_slice(&checksum);
        start = end;
    }
    let checksum = crc(&file[..36]);
    file[36..40].copy_from_slice(&checksum);
}
