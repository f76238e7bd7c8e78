//! Calls any [A2A](https://a2a-protocol.org) server, in 1.0 or 0.3, over JSON-RPC, REST or gRPC. Whatever is on the
//! wire, requests and results have the types of 1.0.
//!
//! ```no_run
//! # async fn example() -> Result<(), a2a_host_client::Error> {
//! let client = a2a_host_client::Client::connect("http://127.0.0.1:41241").await?;
//! println!("{}", client.ask("hello").await?.text);
//! # Ok(()) }
//! ```
//!
//! - **Retries.** A request is tried again if it surely was not carried out, or if carrying it out twice is harmless.
//!   For a send, that is when the card has [`RETRIED_SENDS`](a2a_host_types::v1::AgentExtension::RETRIED_SENDS).
//! - **Streams** resume by themselves, and neither lose nor repeat output.
//! - **Time.** Connecting has a limit of ten seconds. Nothing else has one, since agents take as long as they take.
//! - **Credentials** go only to the origin that you named, and to those that you [trust](Builder::trust_origin).
//!
//! | Feature | Adds |
//! |---|---|
//! | `grpc` | The gRPC binding |
//! | `signing` | `Builder::verify_with`, which checks the card's signature |

mod answer;
mod builder;
mod client;
mod error;
mod events;
mod transport;

pub use self::{answer::Answer, builder::Builder, client::Client, error::Error, events::Events};
