//! Reads a JSON-RPC request, and decides its dialect.

use a2a_host_types::{Error, ErrorKind, Method, Params, Request, Version, json, v0_3};
use serde::{
    Deserialize, Deserializer,
    de::{self, MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::{site::Site, toolnexus};

/// The id is repeated in every event of a stream.
const LONGEST_ID: usize = 1024;

pub(crate) struct Opened {
    pub version: Version,
    pub operation: Request,
    /// Whether the client is toolnexus's.
    pub polls: bool,
}

/// Sets `id` as soon as it is known, so that an error can carry it.
pub(crate) fn open(
    site: &Site,
    named: Result<Option<Version>, Error>,
    text: &str,
    id: &mut String,
) -> Result<Opened, Error> {
    let mut reader = serde_json::Deserializer::from_str(text);
    if let Ok(named) = named
        && let Ok((given, opened)) = reader.deserialize_map(Usual { site, named })
        && reader.end().is_ok()
    {
        id.push_str(given);
        return Ok(opened);
    }
    let ((name, params), named) = (take_apart(text, id)?, named?);
    if let Some(operation) = named.is_none().then(|| toolnexus::parse(&name, params)).flatten() {
        return Ok(Opened { version: site.served(Version::V0_3)?, operation: operation?, polls: true });
    }
    let (method, version) = dialect(site, named, &name)?;
    let operation = if version == Version::V1 { method.parse(params) } else { v0_3::parse_params(method, params) };
    Ok(Opened { version, operation: operation?, polls: false })
}

/// Reads, in one pass, a valid request whose method comes before its parameters. Any other is read again in steps,
/// which takes three passes and finds the right error.
struct Usual<'a> {
    site: &'a Site,
    named: Option<Version>,
}

impl<'de> Visitor<'de> for Usual<'_> {
    type Value = (&'de str, Opened);

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a request")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let unusual = || de::Error::custom("unusual");
        let (mut jsonrpc, mut id, mut method, mut opened) = (None, None, None, None);
        while let Some(key) = map.next_key()? {
            match (key, method) {
                ("jsonrpc", _) if jsonrpc.is_none() => jsonrpc = Some(map.next_value::<&str>()?),
                ("id", _) if id.is_none() => id = Some(map.next_value::<&RawValue>()?.get()),
                ("method", None) => {
                    method = Some(dialect(self.site, self.named, map.next_value()?).map_err(|_| unusual())?)
                }
                ("params", Some((method, version))) if opened.is_none() => {
                    opened = Some(Opened {
                        version,
                        operation: map.next_value_seed(Params(method, version))?,
                        polls: false,
                    });
                }
                _ => return Err(unusual()),
            }
        }
        id.filter(|id| is_id(id) && jsonrpc == Some("2.0")).zip(opened).ok_or_else(unusual)
    }
}

fn is_id(json: &str) -> bool {
    !json.starts_with(['{', '[', 't', 'f']) && json.len() <= LONGEST_ID
}

#[derive(Deserialize)]
struct Envelope<'a> {
    #[serde(borrow)]
    jsonrpc: Option<&'a RawValue>,
    id: Option<&'a RawValue>,
    method: Option<&'a RawValue>,
    params: Option<&'a RawValue>,
}

/// Reads the envelope, and returns the method's name and its parameters.
fn take_apart<'a>(text: &'a str, id: &mut String) -> Result<(String, &'a str), Error> {
    let invalid = |why: &str| Error::new(ErrorKind::InvalidRequest, why);
    if !text.trim_ascii_start().starts_with('{') {
        json::parse::<&RawValue>(text)?;
        return Err(invalid("The request must be one JSON object; batches are not served"));
    }
    let envelope: Envelope = json::parse(text).map_err(|error| match error.kind() {
        ErrorKind::Parse => error,
        _ => invalid(error.message()),
    })?;
    let given = envelope.id.map_or("null", RawValue::get);
    if !is_id(given) {
        return Err(invalid(&format!("id: must be a number, or a string of up to {LONGEST_ID} bytes")).at("id"));
    }
    id.push_str(given);
    if envelope.jsonrpc.map(RawValue::get) != Some("\"2.0\"") {
        return Err(invalid("jsonrpc: must be \"2.0\"").at("jsonrpc"));
    }
    let name = envelope.method.and_then(|name| serde_json::from_str(name.get()).ok());
    let name = name.ok_or_else(|| invalid("method: must be a string").at("method"))?;
    Ok((name, envelope.params.map_or("{}", RawValue::get)))
}

/// Decides which operation a method's name means, and in which version.
fn dialect(site: &Site, named: Option<Version>, name: &str) -> Result<(Method, Version), Error> {
    let version = named.unwrap_or(Version::V0_3);
    if let Some(method) = Method::from_json_rpc(name, version) {
        return Ok((method, site.served(version)?));
    }
    let other = if version == Version::V1 { Version::V0_3 } else { Version::V1 };
    Err(match Method::from_json_rpc(name, other) {
        None => Error::new(ErrorKind::MethodNotFound, format!("Method not found: {name:.100}")),
        Some(_) => Error::new(
            if named.is_none() { ErrorKind::VersionNotSupported } else { ErrorKind::MethodNotFound },
            format!("{name} is a method of A2A {other}; send the header A2A-Version: {other}"),
        ),
    })
}
