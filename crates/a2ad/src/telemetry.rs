//! Logs, traces and metrics.

use std::{collections::HashMap, time::Duration};

use a2a_host::{BoxError, Server, types::Str};
use axum::{Router, routing::get};
use clap::{Args, ValueEnum};
use metrics_exporter_prometheus::PrometheusBuilder;
use opentelemetry::{propagation::TextMapPropagator, trace::TracerProvider};
use opentelemetry_otlp::{SpanExporter, WithExportConfig};
use opentelemetry_sdk::{
    Resource,
    error::OTelSdkResult,
    propagation::TraceContextPropagator,
    trace::{self, SdkTracerProvider, SpanData},
};
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;
use tracing_subscriber::{filter::filter_fn, prelude::*};

#[derive(Args, Default)]
pub struct Telemetry {
    /// How logs are written to stderr [default: text]
    #[arg(long, ignore_case = true)]
    log_format: Option<Format>,
    /// Export traces to this OTLP/HTTP collector, such as http://127.0.0.1:4318
    #[arg(long, value_name = "URL")]
    otlp: Option<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Format {
    Text,
    Json,
}

/// These may hold the collector's credentials.
pub const SECRET_VARIABLES: [&str; 2] = ["OTEL_EXPORTER_OTLP_HEADERS", "OTEL_EXPORTER_OTLP_TRACES_HEADERS"];

/// From a stored answer to a long turn.
const SECONDS: [f64; 12] = [0.001, 0.005, 0.025, 0.1, 0.25, 1.0, 2.5, 10.0, 30.0, 120.0, 600.0, 3600.0];

/// Sends the last spans when it is dropped.
pub struct Exporting(Option<SdkTracerProvider>);

impl Drop for Exporting {
    fn drop(&mut self) {
        self.0.iter().for_each(|provider| drop(provider.shutdown()));
    }
}

impl Telemetry {
    /// Must come before the runtime, in which the exporter's blocking client cannot be made.
    pub fn start(&self) -> Result<Exporting, BoxError> {
        let logs = crate::logs::layer(self.logs_json())?;
        let provider = self.otlp.as_deref().map(provider).transpose()?;
        let ours = || filter_fn(|about| about.is_span() && about.target().starts_with("a2a_host"));
        let traces = provider
            .as_ref()
            .map(|it| tracing_opentelemetry::layer().with_tracer(it.tracer("a2ad")).with_filter(ours()));
        tracing_subscriber::registry().with(logs).with(traces).init();
        std::panic::set_hook(Box::new(|panic| tracing::error!("{panic}")));
        Ok(Exporting(provider))
    }

    pub fn logs_json(&self) -> bool {
        self.log_format == Some(Format::Json)
    }

    pub fn apply(&self, server: Server) -> Result<Server, BoxError> {
        let metrics = PrometheusBuilder::new().set_buckets(&SECONDS)?.install_recorder()?;
        let kept = metrics.clone();
        // Samples pile up until they are sorted into buckets.
        tokio::spawn(async move {
            loop {
                tokio::time::sleep(Duration::from_secs(1)).await;
                kept.run_upkeep();
            }
        });
        let render = async move || ([("content-type", "text/plain; version=0.0.4")], metrics.render());
        let server = server.guarded(Router::new().route("/metrics", get(render)));
        Ok(if self.otlp.is_some() { server.tracer(join) } else { server })
    }
}

fn provider(url: &str) -> Result<SdkTracerProvider, BoxError> {
    let endpoint = format!("{}/v1/traces", url.trim_end_matches('/').trim_end_matches("/v1/traces"));
    // The error would show the URL, which may hold a password.
    let exporter = SpanExporter::builder()
        .with_http()
        .with_endpoint(endpoint)
        .build()
        .map_err(|_| "cannot use --otlp; expected a URL such as http://127.0.0.1:4318")?;
    let name = std::env::var("OTEL_SERVICE_NAME").unwrap_or("a2ad".into());
    Ok(SdkTracerProvider::builder()
        .with_batch_exporter(Logged(exporter))
        .with_resource(Resource::builder().with_service_name(name).build())
        .build())
}

/// The SDK keeps its failures to itself. Their text is left out here too, since it has the URL.
#[derive(Debug)]
struct Logged(SpanExporter);

impl trace::SpanExporter for Logged {
    async fn export(&self, spans: Vec<SpanData>) -> OTelSdkResult {
        let count = spans.len();
        self.0.export(spans).await.inspect_err(|_| tracing::warn!("the collector at --otlp did not take {count} spans"))
    }

    fn set_resource(&mut self, resource: &Resource) {
        self.0.set_resource(resource);
    }
}

fn join(span: &Span, parent: Option<&str>) -> Option<Str> {
    let (w3c, mut headers) = (TraceContextPropagator::new(), HashMap::new());
    if let Some(parent) = parent {
        headers.insert("traceparent".to_owned(), parent.to_owned());
        span.set_parent(w3c.extract(&headers)).ok()?;
    }
    w3c.inject_context(&span.context(), &mut headers);
    headers.remove("traceparent").map(Into::into)
}
