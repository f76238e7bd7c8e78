//! `peer floor`, `peer lf` or `peer protocol [SQLITE_FILE]`. Each serves JSON-RPC at `/a2a`, and prints its URL as a2ad does.

mod floor;
mod lf;
mod protocol;
mod script;

use axum::serve::ListenerExt;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

type BoxError = Box<dyn std::error::Error + Send + Sync>;

#[tokio::main]
async fn main() -> Result<(), BoxError> {
    let socket = tokio::net::TcpSocket::new_v4()?;
    socket.bind(([127, 0, 0, 1], 0).into())?;
    let listener = socket.listen(4096)?;
    println!("listening on http://{}", listener.local_addr()?);
    let mut args = std::env::args().skip(1);
    let router = match args.next().as_deref() {
        Some("floor") => floor::router(),
        Some("lf") => lf::router(),
        Some("protocol") => return protocol::serve(listener, args.next()).await,
        _ => return Err("expected floor, lf or protocol".into()),
    };
    Ok(axum::serve(listener.tap_io(|socket| drop(socket.set_nodelay(true))), router).await?)
}
