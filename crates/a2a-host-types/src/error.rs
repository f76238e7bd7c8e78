//! The protocol's errors, and the one table that maps them to every binding.

use std::fmt;

use serde_json::{Value, json};

macro_rules! error_table {
    ($($(#[$doc:meta])* $kind:ident = $json_rpc:literal, $http:literal, $grpc:ident, $reason:literal;)*) => {
        /// What went wrong, in the terms of the specification (§3.3.2 and §5.4).
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum ErrorKind { $($(#[$doc])* $kind,)* }

        impl ErrorKind {
            /// Every kind. Where kinds share a code, the one that the code means by itself comes first.
            pub const ALL: &[Self] = &[$(Self::$kind,)*];

            /// The code in JSON-RPC.
            pub fn json_rpc_code(self) -> i32 {
                match self { $(Self::$kind => $json_rpc,)* }
            }

            /// The status in REST.
            pub fn http_status(self) -> u16 {
                match self { $(Self::$kind => $http,)* }
            }

            /// The status in gRPC, as its number and its name.
            pub fn grpc_status(self) -> (i32, &'static str) {
                match self { $(Self::$kind => ($grpc, stringify!($grpc)),)* }
            }

            /// The `reason` of the `google.rpc.ErrorInfo` detail.
            pub fn reason(self) -> &'static str {
                match self { $(Self::$kind => $reason,)* }
            }
        }
    };
}

const INVALID_ARGUMENT: i32 = 3;
const NOT_FOUND: i32 = 5;
const PERMISSION_DENIED: i32 = 7;
const RESOURCE_EXHAUSTED: i32 = 8;
const FAILED_PRECONDITION: i32 = 9;
const UNIMPLEMENTED: i32 = 12;
const INTERNAL: i32 = 13;
const UNAVAILABLE: i32 = 14;
const UNAUTHENTICATED: i32 = 16;

error_table! {
    /// A parameter is missing or wrong.
    InvalidParams = -32602, 400, INVALID_ARGUMENT, "INVALID_PARAMS";
    /// The server failed.
    Internal = -32603, 500, INTERNAL, "INTERNAL_ERROR";
    /// The body is not JSON.
    Parse = -32700, 400, INVALID_ARGUMENT, "JSON_PARSE";
    /// The body is JSON, but not a request.
    InvalidRequest = -32600, 400, INVALID_ARGUMENT, "INVALID_REQUEST";
    /// The task does not exist, or is another caller's.
    TaskNotFound = -32001, 404, NOT_FOUND, "TASK_NOT_FOUND";
    /// There is no such method.
    MethodNotFound = -32601, 404, UNIMPLEMENTED, "METHOD_NOT_FOUND";
    /// The operation is not possible, at all or in the task's state.
    UnsupportedOperation = -32004, 400, FAILED_PRECONDITION, "UNSUPPORTED_OPERATION";
    /// The task has already ended.
    TaskNotCancelable = -32002, 400, FAILED_PRECONDITION, "TASK_NOT_CANCELABLE";
    /// The server sends no push notifications.
    PushNotificationNotSupported = -32003, 400, FAILED_PRECONDITION, "PUSH_NOTIFICATION_NOT_SUPPORTED";
    /// The agent does not take a part's media type.
    ContentTypeNotSupported = -32005, 400, INVALID_ARGUMENT, "CONTENT_TYPE_NOT_SUPPORTED";
    /// An agent's response breaks the specification.
    InvalidAgentResponse = -32006, 500, INTERNAL, "INVALID_AGENT_RESPONSE";
    /// The card promises an extended card, but there is none.
    ExtendedAgentCardNotConfigured = -32007, 400, FAILED_PRECONDITION, "EXTENDED_AGENT_CARD_NOT_CONFIGURED";
    /// The client did not activate an extension that the agent requires.
    ExtensionSupportRequired = -32008, 400, FAILED_PRECONDITION, "EXTENSION_SUPPORT_REQUIRED";
    /// The requested version of the protocol is not served.
    VersionNotSupported = -32009, 400, FAILED_PRECONDITION, "VERSION_NOT_SUPPORTED";
    /// Credentials are missing or wrong.
    Unauthenticated = -32600, 401, UNAUTHENTICATED, "UNAUTHENTICATED";
    /// The request is not allowed.
    PermissionDenied = -32600, 403, PERMISSION_DENIED, "PERMISSION_DENIED";
    /// The server has too much work. The request can be tried again.
    Overloaded = -32603, 429, RESOURCE_EXHAUSTED, "OVERLOADED";
    /// The request is past a limit of size.
    TooLarge = -32600, 413, RESOURCE_EXHAUSTED, "TOO_LARGE";
    /// The store is down or the server is stopping. The request can be tried again.
    Unavailable = -32603, 503, UNAVAILABLE, "UNAVAILABLE";
}

impl ErrorKind {
    /// The first kind for which `matches` holds.
    pub fn find(matches: impl Fn(Self) -> bool) -> Option<Self> {
        Self::ALL.iter().copied().find(|&kind| matches(kind))
    }

    /// Whether the same request may succeed later.
    pub fn is_retryable(self) -> bool {
        matches!(self, Self::Overloaded | Self::Unavailable)
    }
}

/// An error as a client is told it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error(Box<Inner>);

#[derive(Clone, Debug, PartialEq, Eq)]
struct Inner {
    kind: ErrorKind,
    message: String,
    field: Option<String>,
}

impl Error {
    /// The `domain` of the `google.rpc.ErrorInfo` detail.
    pub const DOMAIN: &str = "a2a-protocol.org";

    /// An error with a message for people.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Inner { kind, message: message.into(), field: None }))
    }

    /// Invalid parameters, naming the field, such as `message.parts[0]`.
    pub fn invalid(field: &str, problem: impl fmt::Display) -> Self {
        Self::new(ErrorKind::InvalidParams, format!("{field}: {problem}")).at(field)
    }

    /// There is no task with this id.
    pub fn task_not_found(id: &str) -> Self {
        Self::new(ErrorKind::TaskNotFound, format!("Task not found: {id:.300}"))
    }

    /// Names the field at fault.
    pub fn at(mut self, field: &str) -> Self {
        self.0.field = Some(field.to_owned());
        self
    }

    /// What went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The message for people.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The field at fault, if one is.
    pub fn field(&self) -> Option<&str> {
        self.0.field.as_deref()
    }

    /// The `error` member of a JSON-RPC response (§9.5).
    pub fn to_json_rpc(&self) -> Value {
        json!({"code": self.kind().json_rpc_code(), "message": self.message(), "data": self.details()})
    }

    /// The body of a REST response (§11.6).
    pub fn to_rest(&self) -> Value {
        let (code, status) = (self.kind().http_status(), self.kind().grpc_status().1);
        json!({"error": {"code": code, "status": status, "message": self.message(), "details": self.details()}})
    }

    /// The body of a REST response in 0.3, which does not define one. The JavaScript SDK reads `code`, and the Python
    /// SDK `type`.
    pub fn to_rest_0_3(&self) -> Value {
        let mut body = self.to_json_rpc();
        body["type"] = format!("{:?}Error", self.kind()).into();
        body
    }

    fn details(&self) -> Vec<Value> {
        let info = json!({
            "@type": "type.googleapis.com/google.rpc.ErrorInfo",
            "reason": self.kind().reason(),
            "domain": Self::DOMAIN,
        });
        let violation = self.field().map(|field| {
            json!({
                "@type": "type.googleapis.com/google.rpc.BadRequest",
                "fieldViolations": [{"field": field, "description": self.message()}],
            })
        });
        [info].into_iter().chain(violation).collect()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.message())
    }
}

impl std::error::Error for Error {}
