//! Errors as gRPC statuses with `google.rpc` details (§10.6).

use a2a_host_types::{Error, ErrorKind};
use tonic::{Code, Status};
use tonic_types::{ErrorDetails, StatusExt};

/// The status for an error.
pub fn to_status(error: &Error) -> Status {
    let mut details = ErrorDetails::with_error_info(error.kind().reason(), Error::DOMAIN, []);
    if let Some(field) = error.field() {
        details.add_bad_request_violation(field, error.message());
    }
    Status::with_error_details(Code::from_i32(error.kind().grpc_status().0), error.message(), details)
}

/// The error for a status from any server. 0.3 has no details, and its SDKs put the error's name in the message.
pub fn from_status(status: &Status) -> Error {
    let details = status.get_error_details();
    let reason = details.error_info().map_or("", |info| &info.reason);
    let name = status.message().split_once("Error: ").map_or("", |(name, _)| name);
    let kind = ErrorKind::find(|kind| kind.reason() == reason || format!("{kind:?}") == name)
        .or_else(|| ErrorKind::find(|kind| kind.grpc_status().0 == status.code() as i32))
        .unwrap_or(ErrorKind::Internal);
    let error = Error::new(kind, status.message());
    let violation = details.bad_request().and_then(|bad| bad.field_violations.first());
    violation.into_iter().fold(error, |error, violation| error.at(&violation.field))
}
