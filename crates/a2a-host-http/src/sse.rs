//! Server-sent events.

use std::{
    convert::Infallible,
    pin::Pin,
    task::{Context, Poll},
};

use a2a_host_core::{Event, Subscription};
use a2a_host_types::{Error, json, v1::StreamResponse};
use axum::{
    body::Body,
    http::{HeaderName, HeaderValue, header},
    response::{IntoResponse, Response},
};
use bytes::Bytes;
use futures_util::StreamExt;
use http_body::Frame;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval_at};

use crate::site::Site;

/// Events that are ready together go out in one write of about this size.
const BATCH: usize = 64 << 10;

/// How a binding writes the `data` of an event, on one line.
pub(crate) trait Format: Send + Unpin + 'static {
    fn event(&self, out: &mut Vec<u8>, event: &Event, last: bool);
    fn error(&self, error: &Error) -> Vec<u8>;
}

/// A boxed slice becomes `Bytes` with no further allocation.
fn encode(event: &impl serde::Serialize) -> Bytes {
    json::to_vec(event).into_boxed_slice().into()
}

pub(crate) fn json_1_0(event: &Event) -> &Bytes {
    event.encoded("json 1.0", encode)
}

/// Whether an interrupted state is `final` differs between a send and a subscription, so each has a form of its own.
pub(crate) fn json_0_3<'a, Old: serde::Serialize>(
    event: &'a Event,
    last: bool,
    forms: [&'static str; 2],
    convert: fn(StreamResponse, bool) -> Old,
) -> &'a Bytes {
    event.encoded(forms[usize::from(last)], |response| encode(&convert(response.clone(), last)))
}

pub(crate) fn respond(events: Subscription, format: impl Format, site: &Site) -> Response {
    let keep_alive = site.options.keep_alive.filter(|period| !period.is_zero()).map(|period| {
        let mut ticks = interval_at(Instant::now() + period, period);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        ticks
    });
    let headers = [
        (header::CONTENT_TYPE, HeaderValue::from_static("text/event-stream")),
        (header::CACHE_CONTROL, HeaderValue::from_static("no-cache, no-transform")),
        // nginx holds a response back unless told not to.
        (HeaderName::from_static("x-accel-buffering"), HeaderValue::from_static("no")),
    ];
    (headers, Body::new(EventBody { events, format, keep_alive })).into_response()
}

struct EventBody<F> {
    events: Subscription,
    format: F,
    keep_alive: Option<Interval>,
}

impl<F: Format> http_body::Body for EventBody<F> {
    type Data = Bytes;
    type Error = Infallible;

    fn poll_frame(self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Option<Result<Frame<Bytes>, Infallible>>> {
        let (this, mut out) = (self.get_mut(), Vec::new());
        while out.len() < BATCH {
            match this.events.poll_next_unpin(cx) {
                Poll::Ready(Some(Ok(event))) => {
                    out.reserve(512);
                    out.extend_from_slice(b"id: ");
                    out.extend_from_slice(itoa::Buffer::new().format(event.seq).as_bytes());
                    out.extend_from_slice(b"\ndata: ");
                    this.format.event(&mut out, &event, this.events.ends_with(&event));
                }
                Poll::Ready(Some(Err(error))) => {
                    out.extend_from_slice(b"event: error\ndata: ");
                    out.extend(this.format.error(&error));
                }
                _ if !out.is_empty() => break,
                Poll::Ready(None) => return Poll::Ready(None),
                // A busy stream gets the comment too, which is cheaper than resetting a timer at every event.
                Poll::Pending if this.keep_alive.as_mut().is_some_and(|ticks| ticks.poll_tick(cx).is_ready()) => {
                    // No blank line follows, which the Python SDK's parser would take for an empty event.
                    out.extend_from_slice(b": keep-alive\n");
                    break;
                }
                Poll::Pending => return Poll::Pending,
            }
            out.extend_from_slice(b"\n\n");
        }
        Poll::Ready(Some(Ok(Frame::data(out.into()))))
    }
}
