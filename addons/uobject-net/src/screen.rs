//! Looks at a packet before `renet2` does.
//!
//! That trusts what a packet says of its slices: a false index panics it, and a false count defeats its limit on memory.

use std::collections::BTreeMap;

use octets::Octets;

use crate::error::{Result, malformed};

const MESSAGES: u8 = 0;
const SLICE: u8 = 2;
const UNRELIABLE_SLICE: u8 = 3;
const SLICE_BYTES: u64 = 1200;
/// How far a reliable message may be ahead of the next one to be read.
const MAX_LEAD: u64 = 1 << 16;

#[derive(Default)]
pub struct Screen {
    /// How many reliable messages have been read.
    read: u64,
    /// The number of slices of each later one that has begun to arrive.
    sliced: BTreeMap<u64, u64>,
}

impl Screen {
    /// `memory` is the most that the sender may have on the way.
    pub fn check(&mut self, packet: &[u8], memory: usize) -> Result<()> {
        match self.is_sound(&mut Octets::with_slice(packet), memory as u64) {
            Ok(true) => Ok(()),
            _ => Err(malformed("its packet has a false header")),
        }
    }

    fn is_sound(&mut self, packet: &mut Octets<'_>, memory: u64) -> octets::Result<bool> {
        let kind = packet.get_u8()?;
        if !matches!(kind, MESSAGES | SLICE) {
            // An unreliable message always fits in one packet.
            return Ok(kind != UNRELIABLE_SLICE);
        }
        let (_sequence, _channel) = (packet.get_varint()?, packet.get_u8()?);
        let limit = self.read + MAX_LEAD;
        if kind == MESSAGES {
            let count = packet.get_u16()?;
            let mut is_near =
                || octets::Result::Ok((packet.get_varint()? < limit, packet.get_bytes_with_varint_length()?).0);
            return (0..count).try_fold(true, |all, _| Ok(is_near()? && all));
        }
        let (message, index, count) = (packet.get_varint()?, packet.get_varint()?, packet.get_varint()?);
        let is_possible = message < limit && index < count && count <= memory / SLICE_BYTES + 1;
        Ok(is_possible && (message < self.read || *self.sliced.entry(message).or_insert(count) == count))
    }

    pub fn note_read(&mut self) {
        self.sliced.remove(&self.read);
        self.read += 1;
    }
}
