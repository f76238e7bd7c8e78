//! The tables.

use super::{
    drive::Sample,
    server::Contender,
    workloads::{Goal, Load, Workload},
};

/// A workload's medians, a2ad's first. `None` did not finish.
pub struct Row {
    pub workload: &'static Workload,
    pub results: Vec<(Contender, Option<Sample>)>,
}

pub fn median(samples: &[Sample]) -> Sample {
    let of = |figure: fn(&Sample) -> f64| {
        let mut values: Vec<_> = samples.iter().map(figure).collect();
        values.sort_by(f64::total_cmp);
        values[values.len() / 2]
    };
    Sample {
        cpu: of(|it| it.cpu),
        load_cpu: of(|it| it.load_cpu),
        rate: of(|it| it.rate),
        p50: of(|it| it.p50),
        p99: of(|it| it.p99),
        peak_mib: of(|it| it.peak_mib),
        bytes: of(|it| it.bytes),
        ..Sample::default()
    }
}

/// Three significant digits, with commas.
pub fn number(value: f64) -> String {
    let scale = value.max(0.001).log10().floor() as i32 - 2;
    if scale < 0 {
        return format!("{value:.*}", -scale.max(-2) as usize);
    }
    let digits = ((value / 10f64.powi(scale)).round() * 10f64.powi(scale)).to_string();
    digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect::<Vec<_>>().join(",")
}

impl Row {
    pub fn unit(&self) -> &'static str {
        match (self.workload.load, self.workload.goal) {
            (Load::Held(_) | Load::Stored(_), _) => "bytes",
            (_, Some(Goal::Faster(_))) => "a second",
            _ => "µs",
        }
    }

    /// The figure that the goal is about, for the servers that `counts`.
    fn figures(&self, counts: impl Fn(Contender) -> bool) -> impl Iterator<Item = f64> {
        let samples =
            self.results.iter().filter(move |(who, _)| counts(*who)).filter_map(|(_, sample)| sample.as_ref());
        samples.map(|sample| match self.unit() {
            "bytes" => sample.bytes,
            "µs" => sample.cpu,
            _ => sample.rate,
        })
    }

    pub fn figure(&self, of: Contender) -> Option<f64> {
        self.figures(move |who| who.name() == of.name()).next()
    }

    pub fn best_peer(&self) -> Option<f64> {
        let peers = self.figures(|who| !matches!(who, Contender::A2ad | Contender::Floor));
        peers.reduce(if self.unit() == "a second" { f64::max } else { f64::min })
    }

    fn verdict(&self) -> Option<String> {
        let ours = self.figure(Contender::A2ad)?;
        let (ratio, goal, of) = match self.workload.goal? {
            Goal::OfBest(goal) | Goal::Faster(goal) => (ours / self.best_peer()?, goal, "the best"),
            Goal::OfFloor(goal) => (ours / self.figure(Contender::Floor)?, goal, "the floor"),
        };
        let met = if self.unit() == "a second" { ratio >= goal } else { ratio <= goal };
        Some(format!("{ratio:.2} × {of} | {goal}{}", if met { "" } else { ", missed" }))
    }

    pub fn print_details(&self) {
        for (who, sample) in &self.results {
            let cells = sample.as_ref().map_or("did not finish".into(), |it| {
                [it.cpu, it.rate, it.p50 / 1e3, it.p99 / 1e3, it.peak_mib, it.load_cpu].map(number).join(" | ")
            });
            println!("| {} | {} | {cells} |", self.workload.name, who.name());
        }
    }
}

pub const DETAILS: &str = "| Workload | Server | CPU, µs | A second | p50, ms | p99, ms | Peak memory, MiB | The load's CPU, µs |\n\
    |---|---|--:|--:|--:|--:|--:|--:|";

pub fn print_comparison(rows: &[Row]) {
    let columns = [Contender::Floor, Contender::Lf, Contender::Protocol, Contender::Sdk, Contender::A2ad];
    println!(
        "\n| Workload | {} | Ratio | Goal |\n|---|--:|--:|--:|--:|--:|---|---|",
        columns.map(Contender::name).join(" | ")
    );
    for row in rows {
        let Some(verdict) = row.verdict() else { continue };
        let cells = columns.map(|who| row.figure(who).map(number).unwrap_or_default());
        println!("| {} ({}) | {} | {verdict} |", row.workload.name, row.unit(), cells.join(" | "));
    }
}
