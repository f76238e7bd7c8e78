//! Server-sent events, as the HTML standard reads them, with a limit on their size.

use a2a_host_types::json;
use bytes::{Buf, Bytes};
use futures_util::{StreamExt, stream};
use reqwest::Response;

use super::{
    Http, RawEvents,
    http::too_large,
    reply::{self, Dialect},
};
use crate::Error;

pub(super) async fn events(http: &Http, response: Response, dialect: Dialect) -> Result<RawEvents, Error> {
    let stated = response.headers().get("content-type").and_then(|value| value.to_str().ok()).unwrap_or_default();
    if !response.status().is_success() || !stated.to_ascii_lowercase().starts_with("text/event-stream") {
        // An error, or a server that answers a stream all at once.
        let only = dialect.event(&http.success(response).await?)?;
        return Ok(stream::iter([Ok((None, only))]).boxed());
    }
    let reader = Reader { limit: http.size_limit, ..Reader::default() };
    let next = move |(mut response, mut reader): (Response, Reader)| async move {
        let event = loop {
            if let Some(event) = reader.next()? {
                break event;
            }
            let Some(chunk) = response.chunk().await? else { return Ok(None) };
            reader.unread = chunk;
        };
        let data = json::check(&event.data).map_err(Error::invalid)?;
        let parsed = if event.is_error { Err(reply::error(data, None)) } else { dialect.event(data) }?;
        Ok(Some(((event.id, parsed), (response, reader))))
    };
    Ok(stream::try_unfold((response, reader), next).boxed())
}

#[derive(Default)]
struct Event {
    id: Option<String>,
    is_error: bool,
    data: Vec<u8>,
}

#[derive(Default)]
struct Reader {
    limit: usize,
    unread: Bytes,
    line: Vec<u8>,
    /// The last line ended with CR, so an LF that follows is part of that ending.
    after_cr: bool,
    event: Event,
}

impl Reader {
    /// The next event in what has arrived. One that the stream's end cuts short is never returned.
    fn next(&mut self) -> Result<Option<Event>, Error> {
        while let Some(&first) = self.unread.first() {
            if std::mem::take(&mut self.after_cr) && first == b'\n' {
                self.unread.advance(1);
                continue;
            }
            let end = memchr::memchr2(b'\n', b'\r', &self.unread);
            self.line.extend_from_slice(&self.unread.split_to(end.unwrap_or(self.unread.len())));
            if self.line.len() + self.event.data.len() > self.limit {
                return Err(too_large("an event", self.limit));
            }
            if end.is_some() {
                self.after_cr = self.unread.get_u8() == b'\r';
                if let Some(event) = self.end_line() {
                    return Ok(Some(event));
                }
            }
        }
        Ok(None)
    }

    fn end_line(&mut self) -> Option<Event> {
        let line = self.line.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&self.line);
        if line.is_empty() {
            return Some(std::mem::take(&mut self.event)).filter(|event| !event.data.trim_ascii().is_empty());
        }
        let (field, value) = line.split_at(memchr::memchr(b':', line).unwrap_or(line.len()));
        let value = value.strip_prefix(b": ").or(value.strip_prefix(b":")).unwrap_or(value);
        match field {
            b"data" => {
                self.event.data.reserve(value.len() + 1);
                self.event.data.extend_from_slice(value);
                self.event.data.push(b'\n');
            }
            b"id" => self.event.id = Some(String::from_utf8_lossy(value).into_owned()),
            b"event" => self.event.is_error = value == b"error",
            _ => {}
        }
        self.line.clear();
        None
    }
}
