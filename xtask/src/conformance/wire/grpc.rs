//! gRPC, encoded by reflection on the suite's own protos.

use a2a_host::grpc::Verbatim;
use bytes::Bytes;
use futures_util::StreamExt;
use prost::Message;
use prost_reflect::{DeserializeOptions, DynamicMessage};
use reqwest::header::HeaderMap;
use serde_json::Value;
use tonic::{Status, metadata::MetadataMap, transport::Endpoint};
use tonic_types::StatusExt;

use super::{Refusal, Replies, Wire, old, shape};

pub async fn exchange(wire: &Wire, method: &'static str, params: Value) -> Result<(HeaderMap, Replies), Refusal> {
    let descriptor = shape::method(method, wire.old);
    let name = match method {
        "SubscribeToTask" if wire.old => "TaskSubscription",
        "ListTaskPushNotificationConfigs" if wire.old => "ListTaskPushNotificationConfig",
        "GetExtendedAgentCard" if wire.old => "GetAgentCard",
        same => same,
    };
    let params = if wire.old { old::request(method, params, false) } else { params };
    let lenient = DeserializeOptions::new().deny_unknown_fields(false);
    let mut bytes = DynamicMessage::deserialize_with_options(descriptor.input(), &params, &lenient)
        .map_err(Refusal::broken)?
        .encode_to_vec();
    if !params["fieldFromTheFuture"].is_null() {
        // Field 1000, with the value 1.
        bytes.extend([0xC0, 0x3E, 1]);
    }

    let channel = Endpoint::new(wire.url.clone()).map_err(Refusal::broken)?.connect().await.map_err(Refusal::broken)?;
    let mut client = tonic::client::Grpc::new(channel);
    client.ready().await.map_err(Refusal::broken)?;
    let path = format!("/{}/{name}", descriptor.parent_service().full_name()).try_into().map_err(Refusal::broken)?;
    let request = tonic::Request::from_parts(
        MetadataMap::from_headers(wire.headers.clone()),
        Default::default(),
        Bytes::from(bytes),
    );
    let (metadata, messages, _) = client.server_streaming(request, path, Verbatim).await.map_err(refusal)?.into_parts();
    let wire = wire.clone();
    let decode = move |bytes: Result<Bytes, Status>| {
        let message = DynamicMessage::decode(descriptor.output(), bytes.map_err(refusal)?).map_err(Refusal::broken)?;
        let json = serde_json::to_value(&message).map_err(Refusal::broken)?;
        // What does not survive a trip through JSON is a field that the protocol lacks.
        let known = DynamicMessage::deserialize(descriptor.output(), &json).map_err(Refusal::broken)?;
        wire.note(
            (known.encoded_len() != message.encoded_len()).then(|| format!("{method} has an unknown field number")),
        );
        Ok(json)
    };
    Ok((metadata.into_headers(), messages.map(decode).boxed()))
}

fn refusal(status: Status) -> Refusal {
    let reason =
        status.get_details_error_info().filter(|info| info.domain == "a2a-protocol.org").map(|info| info.reason);
    Refusal {
        code: Some(status.code() as i64),
        reason,
        text: format!("{:?}: {:.300}", status.code(), status.message()),
    }
}
