//! The log on stderr.

use std::{fmt, io::IsTerminal};

use tracing::field::{Field, Visit};
use tracing_subscriber::{
    Layer, Registry,
    field::RecordFields,
    filter::Targets,
    fmt::{
        FormatFields,
        format::{DefaultFields, Writer},
    },
};

pub fn layer(json: bool) -> Result<impl Layer<Registry>, String> {
    let levels = std::env::var("A2AD_LOG").unwrap_or_default();
    // An empty item would mean the level `error`.
    let levels: Vec<_> = levels.split(',').map(str::trim).filter(|level| !level.is_empty()).collect();
    let levels = if levels.is_empty() { "info".into() } else { levels.join(",") };
    // rmcp logs each request, with its arguments.
    let filter: Targets = format!("rmcp=error,{levels}").parse().map_err(|error| format!("A2AD_LOG: {error}"))?;
    let colour = std::io::stderr().is_terminal() && crate::colour_is_wanted();
    let logs = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
    Ok(if json { logs.json().boxed() } else { logs.with_ansi(colour).fmt_fields(Fields).boxed() }.with_filter(filter))
}

/// Every turn's ids are formatted at its start, whether or not it logs anything, and the usual way took a tenth of a
/// send. Fields that need no escapes are copied as they are.
struct Fields;

impl<'a> FormatFields<'a> for Fields {
    fn format_fields<R: RecordFields>(&self, mut writer: Writer<'a>, fields: R) -> fmt::Result {
        let mut plain = Plain(Some(String::with_capacity(128)));
        fields.record(&mut plain);
        match plain.0 {
            Some(text) => writer.write_str(text.trim_ascii_end()),
            None => DefaultFields::new().format_fields(writer, fields),
        }
    }
}

struct Plain(Option<String>);

impl Visit for Plain {
    fn record_str(&mut self, field: &Field, value: &str) {
        let odd = |odd, byte| odd | !matches!(byte, b' '..=b'~') | (byte == b'"') | (byte == b'\\');
        match &mut self.0 {
            Some(text) if !value.bytes().fold(false, odd) => text.extend([field.name(), "=\"", value, "\" "]),
            _ => self.0 = None,
        }
    }

    fn record_debug(&mut self, _: &Field, _: &dyn fmt::Debug) {
        self.0 = None;
    }
}
