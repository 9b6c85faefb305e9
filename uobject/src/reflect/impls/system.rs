//! Network addresses and `SystemTime`: leaves that have the JSON that serde gives them.
#![forbid(unsafe_code)]

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, SocketAddrV4, SocketAddrV6};
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::foreign::read_json;
use crate::error::{Result, error};
use crate::reflect::decimal::exact_seconds;
use crate::reflect::json::Json;
use crate::reflect::layout::{MakeDefault, Typed};
use crate::reflect::{Kind, Reflect, Scalar, Type, Value, common_value_methods};

struct Zero;

macro_rules! json_leaf {
    ($($ty:ty = $default:expr, $write:expr, $read:expr;)*) => {$(
        impl MakeDefault<$ty> for Zero {
            fn make() -> $ty {
                $default
            }
        }

        impl Reflect for $ty {
            const TYPE: &'static Typed<Self> = &Typed::made_by::<Zero>(|| Kind::Foreign).copied();
        }

        impl Value for $ty {
            common_value_methods!();

            fn raw_scalar(&self) -> Result<Scalar<'_>> {
                Ok(Scalar::Foreign($write(*self).into()))
            }

            fn raw_set_scalar(&mut self, scalar: Scalar<'_>) -> Result<()> {
                *self = read_json(Type::of::<Self>(), &scalar, $read)?;
                Ok(())
            }
        }
    )*};
}

json_leaf! {
    IpAddr = Ipv4Addr::UNSPECIFIED.into(), quoted, read_address;
    Ipv4Addr = Ipv4Addr::UNSPECIFIED, quoted, read_address;
    Ipv6Addr = Ipv6Addr::UNSPECIFIED, quoted, read_address;
    SocketAddr = (Ipv4Addr::UNSPECIFIED, 0).into(), write_socket, read_socket;
    SocketAddrV4 = SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, 0), quoted, read_address;
    SocketAddrV6 = SocketAddrV6::new(Ipv6Addr::UNSPECIFIED, 0, 0, 0), write_socket, read_socket_v6;
    SystemTime = UNIX_EPOCH, write_time, read_time;
}

fn quoted(address: impl std::fmt::Display) -> String {
    format!("\"{address}\"")
}

fn parse<T: std::str::FromStr<Err: std::fmt::Display>>(text: &str) -> Result<T> {
    text.trim().parse().map_err(|cause| error!(WrongType, "{cause}: `{text:.60}`"))
}

fn text_of(json: &Json) -> String {
    json.clone().into_key()
}

fn read_address<T: std::str::FromStr<Err: std::fmt::Display>>(json: &Json) -> Result<T> {
    parse(&text_of(json))
}

/// Comes before the flow information of an IPv6 socket address, which the usual text leaves out.
const FLOW: &str = " flow ";

fn write_socket(socket: impl Into<SocketAddr>) -> String {
    match socket.into() {
        SocketAddr::V6(socket) if socket.flowinfo() != 0 => quoted(format_args!("{socket}{FLOW}{}", socket.flowinfo())),
        socket => quoted(socket),
    }
}

fn read_socket(json: &Json) -> Result<SocketAddr> {
    if text_of(json).contains(FLOW) { read_socket_v6(json).map(SocketAddr::V6) } else { read_address(json) }
}

fn read_socket_v6(json: &Json) -> Result<SocketAddrV6> {
    let text = text_of(json);
    let (socket, flow) = text.split_once(FLOW).unwrap_or((&text, "0"));
    let mut socket: SocketAddrV6 = parse(socket)?;
    socket.set_flowinfo(parse(flow)?);
    Ok(socket)
}

const NANOSECONDS: i128 = 1_000_000_000;
const SECONDS_KEY: &str = "secs_since_epoch";
const NANOSECONDS_KEY: &str = "nanos_since_epoch";

/// Before 1970, where serde gives up, the seconds are negative.
fn write_time(time: SystemTime) -> String {
    let count = |span: Duration| span.as_nanos().cast_signed();
    let since = time.duration_since(UNIX_EPOCH).map_or_else(|before| -count(before.duration()), count);
    let (seconds, nanoseconds) = (since.div_euclid(NANOSECONDS), since.rem_euclid(NANOSECONDS));
    format!(r#"{{"{SECONDS_KEY}":{seconds},"{NANOSECONDS_KEY}":{nanoseconds}}}"#)
}

fn read_time(json: &Json) -> Result<SystemTime> {
    let (is_before, seconds, nanoseconds) = time_parts(json).ok_or_else(|| {
        error!(WrongType, "write the seconds since 1970, or an object with `{SECONDS_KEY}` and `{NANOSECONDS_KEY}`")
    })?;
    let whole = if is_before { UNIX_EPOCH.checked_sub(seconds) } else { UNIX_EPOCH.checked_add(seconds) };
    let time = whole.and_then(|time| time.checked_add(nanoseconds));
    time.ok_or_else(|| error!(OutOfRange, "this system cannot hold a time so far from 1970"))
}

/// Whether the seconds are negative, their size, and the nanoseconds to add.
fn time_parts(json: &Json) -> Option<(bool, Duration, Duration)> {
    let (seconds, nanoseconds) = match json {
        Json::Map(entries, _) if entries.len() == 2 => {
            let member = |name| entries.iter().find(|(key, _)| key == name).map(|(_, value)| value);
            (member(SECONDS_KEY)?, member(NANOSECONDS_KEY)?.read::<u32>().ok()?)
        }
        seconds => (seconds, 0),
    };
    let (is_before, seconds) = exact_seconds(&text_of(seconds))?;
    Some((is_before, seconds, Duration::from_nanos(nanoseconds.into())))
}
