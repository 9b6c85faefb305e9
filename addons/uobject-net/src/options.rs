//! The settings of a server or a client.

use std::time::Duration;

use uobject::{Class, Obj, Package};

use crate::error::{Error, Result};

/// The settings of a [`Server`](crate::Server) or a [`Client`](crate::Client). Give both sides the same.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// Levels and prefabs that both sides have loaded, and have not changed yet.
    pub shared: Vec<Obj<Package>>,
    /// The only classes that replicate. By default all do that have a mark.
    pub classes: Option<Vec<&'static Class>>,
    /// The most that the server sends to one client in a tick, on average. 16 KiB by default.
    pub bytes_per_tick: usize,
    /// The side of a cell of the grid by which views measure distance. 32 by default.
    pub cell_size: f32,
    /// A client that sends a larger call is dropped. 1,024 by default.
    pub max_call_bytes: usize,
    /// A client that sends more is dropped, once it has used up five seconds' worth. 240 by default.
    pub max_calls_per_second: u32,
    /// A side that is silent for this long is dropped. 10 seconds by default.
    pub timeout: Duration,
    /// How long data waits for its acknowledgement before it is sent again. 150 ms by default.
    pub resend_after: Duration,
    /// How far in the past [`Client::interpolated`](crate::Client::interpolated) looks. 100 ms by default.
    pub interpolation_delay: Duration,
}

impl Default for Options {
    fn default() -> Options {
        Options {
            shared: Vec::new(),
            classes: None,
            bytes_per_tick: 16 << 10,
            cell_size: 32.0,
            max_call_bytes: 1024,
            max_calls_per_second: 240,
            timeout: Duration::from_secs(10),
            resend_after: Duration::from_millis(150),
            interpolation_delay: Duration::from_millis(100),
        }
    }
}

impl Options {
    pub(crate) fn check(&self) -> Result<()> {
        let rules = [
            (self.cell_size.is_finite() && self.cell_size > 0.0, "`cell_size` must be above 0"),
            ((1..=16 << 20).contains(&self.bytes_per_tick), "`bytes_per_tick` must be from 1 byte to 16 MiB"),
            (self.max_call_bytes <= 256 << 10, "`max_call_bytes` must be at most 256 KiB"),
            (self.max_calls_per_second >= 5, "`max_calls_per_second` must be at least 5, since keep-alives count"),
            (self.timeout >= Duration::from_secs(1), "`timeout` must be at least a second"),
        ];
        rules.iter().find(|(holds, _)| !holds).map_or(Ok(()), |&(_, rule)| Err(Error::Misuse(rule.to_owned())))
    }
}
