//! Serves the console. Its files hold nothing private: it is an ordinary client, and calls as whoever uses it.

use axum::{Router, response::Redirect, routing::get};

macro_rules! files {
    ($($name:literal),*) => { [$((concat!("/console/", $name), include_str!($name))),*] };
}

const POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; img-src 'self' blob:; \
    base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

pub fn routes() -> Router {
    let files = files!(
        "icon.svg",
        "style.css",
        "a2a.js",
        "app.js",
        "card.js",
        "conversation.js",
        "dom.js",
        "list.js",
        "markdown.js",
        "parts.js",
        "task.js"
    );
    // Relative addresses keep working under a proxy's prefix.
    let router = Router::new().route("/console/", get(Redirect::temporary("../console")));
    [("/console", include_str!("index.html"))].into_iter().chain(files).fold(router, |router, (path, content)| {
        let media_type = mime_guess::from_path(path).first_raw().unwrap_or("text/html");
        let headers = [
            ("content-type", format!("{media_type}; charset=utf-8")),
            ("content-security-policy", POLICY.into()),
            ("x-content-type-options", "nosniff".into()),
            ("referrer-policy", "no-referrer".into()),
            ("cache-control", "no-cache".into()),
        ];
        router.route(path, get((headers, content)))
    })
}
