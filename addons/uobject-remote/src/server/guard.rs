//! Who may use the server. Any page in the user's browser can send to a local port, and so can any local user.

use constant_time_eq::constant_time_eq;
use hyper::header::{AUTHORIZATION, HOST, HeaderName, ORIGIN};
use hyper::{Request, StatusCode};
use uobject::Result;

use super::http::Refusal;

pub(super) struct Guard {
    token: String,
}

impl Guard {
    pub fn new(token: Option<String>) -> Result<Guard> {
        let token = token.map_or_else(random_token, Ok)?;
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
        if !(16..=128).contains(&token.len()) || !token.bytes().all(is_plain) {
            return Err(error!(Syntax, "the inspector's token must have 16 to 128 letters, digits, `-` or `_`"));
        }
        Ok(Guard { token })
    }

    pub fn token(&self) -> &str {
        &self.token
    }

    pub fn check<B>(&self, request: &Request<B>) -> Result<(), Refusal> {
        let all =
            |name: HeaderName| request.headers().get_all(name).into_iter().map(|value| value.to_str().unwrap_or(""));
        // Another name that leads here is a site's attempt to become this page's origin.
        let host = match Vec::from_iter(all(HOST))[..] {
            [host] if is_loopback(host) => host,
            _ => return Err(Refusal(StatusCode::FORBIDDEN, "the `Host` must be 127.0.0.1 or localhost")),
        };
        if !all(ORIGIN).all(|origin| origin.strip_prefix("http://") == Some(host)) {
            return Err(Refusal(StatusCode::FORBIDDEN, "requests from other pages are refused"));
        }
        let in_address = request.uri().query().unwrap_or("").split('&').find_map(|pair| pair.strip_prefix("token="));
        let given = in_address.or_else(|| all(AUTHORIZATION).find_map(|value| value.strip_prefix("Bearer ")));
        if !given.is_some_and(|given| constant_time_eq(given.as_bytes(), self.token.as_bytes())) {
            let advice = "the token is wrong or missing; use the address that the program printed when it last started";
            return Err(Refusal(StatusCode::UNAUTHORIZED, advice));
        }
        Ok(())
    }
}

/// The port may be any, since a tunnel can change it.
fn is_loopback(host: &str) -> bool {
    let (name, port) = host.split_once(':').unwrap_or((host, "80"));
    (name == "127.0.0.1" || name.eq_ignore_ascii_case("localhost")) && port.parse::<u16>().is_ok()
}

fn random_token() -> Result<String> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes).map_err(|cause| error!(Io, "the inspector cannot make a token: {cause}"))?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}
