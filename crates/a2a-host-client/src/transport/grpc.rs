use std::error::Error as _;

use a2a_host_grpc::{Verbatim, from_status, path, read_event, read_response, write_request};
use a2a_host_types::{Request, Response, Version, v0_3};
use bytes::Bytes;
use futures_util::StreamExt;
use tonic::{
    Code, Status, Streaming,
    metadata::MetadataMap,
    transport::{Channel, ClientTlsConfig, Endpoint},
};

use super::{Http, RawEvents, http::too_large};
use crate::{Error, builder::CONNECT_WITHIN};

pub(crate) struct Grpc {
    client: tonic::client::Grpc<Channel>,
    version: Version,
    metadata: MetadataMap,
    size_limit: usize,
}

impl Grpc {
    pub(super) fn new(version: Version, Http { url, headers, size_limit, .. }: Http) -> Result<Self, Error> {
        let unusable = |error| Error::Setup(format!("Cannot use the gRPC address {url}: {error}"));
        let mut endpoint = Endpoint::from_shared(url.to_string()).map_err(unusable)?.connect_timeout(CONNECT_WITHIN);
        if url.scheme() == "https" {
            endpoint = endpoint.tls_config(ClientTlsConfig::new().with_enabled_roots()).map_err(unusable)?;
        }
        let client = tonic::client::Grpc::new(endpoint.connect_lazy()).max_decoding_message_size(size_limit);
        Ok(Self { client, version, metadata: MetadataMap::from_headers(headers), size_limit })
    }

    /// A unary reply is, on the wire, a stream of one.
    async fn open(&self, request: Request) -> Result<Streaming<Bytes>, Error> {
        let path = path(request.method(), self.version).ok_or_else(v0_3::no_list)?.try_into().expect("it is a path");
        let request =
            tonic::Request::from_parts(self.metadata.clone(), Default::default(), write_request(request, self.version));
        let mut client = self.client.clone();
        client.ready().await.map_err(|error| Error::Unreachable(error.into()))?;
        let response = client.server_streaming(request, path, Verbatim).await;
        Ok(response.map_err(|status| error(status, self.size_limit))?.into_inner())
    }

    pub(super) async fn call(&self, request: Request) -> Result<Response, Error> {
        let method = request.method();
        let mut messages = self.open(request).await?;
        let message = messages.message().await.map_err(|status| error(status, self.size_limit))?;
        // The call's status follows its message.
        messages.trailers().await.map_err(|status| error(status, self.size_limit))?;
        read_response(method, self.version, &message.ok_or_else(|| Error::invalid("it has no message"))?)
            .map_err(Error::invalid)
    }

    pub(super) async fn stream(&self, request: Request) -> Result<RawEvents, Error> {
        let (version, limit) = (self.version, self.size_limit);
        let read = move |message: Result<Bytes, Status>| {
            Ok((None, read_event(version, &message.map_err(|status| error(status, limit))?).map_err(Error::invalid)?))
        };
        Ok(self.open(request).await?.map(read).boxed())
    }
}

/// tonic reports its own troubles as statuses too, and those have a source.
fn error(status: Status, limit: usize) -> Error {
    let mut causes = std::iter::successors(status.source(), |&cause| cause.source());
    match status.code() {
        _ if causes.any(|cause| cause.is::<tonic::ConnectError>()) => Error::Unreachable(status.into()),
        _ if status.source().is_some() => Error::Interrupted(status.into()),
        Code::OutOfRange => too_large("a message", limit),
        // With no details, these may be a proxy's, which does not know how far the request got.
        Code::Unavailable | Code::Cancelled if status.details().is_empty() => Error::Interrupted(status.into()),
        _ => from_status(&status).into(),
    }
}
