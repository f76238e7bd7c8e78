//! The cases. Each is written once, and runs on every interface that it applies to.

#[macro_use]
mod probe;

mod access;
mod card;
mod framing;
mod lists;
mod messages;
mod push;
mod streams;
mod tasks;

use std::time::Duration;

use futures_util::future::{LocalBoxFuture, join_all};

use self::probe::Probe;
pub use self::probe::Verdict;
use super::{
    report::{Cell, Report, Row},
    target::Target,
    wire::{Binding, Wire},
};

const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq)]
pub enum Level {
    Must,
    Should,
}

impl std::fmt::Display for Level {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.pad(if *self == Self::Must { "MUST" } else { "SHOULD" })
    }
}

/// What 0.3 says of a case.
#[derive(Clone, Copy)]
enum Old {
    /// The same, in this section.
    Section(&'static str),
    /// Nothing, so the rule of 1.0 counts as a SHOULD.
    Silent,
    /// It has no such thing.
    Lacks,
}

#[derive(Clone, Copy, PartialEq)]
enum On {
    All,
    /// It is about the card, and runs once.
    Card,
    Only(Binding),
}

pub struct Case {
    pub name: &'static str,
    /// In the text of 1.0.
    pub section: &'static str,
    pub level: Level,
    old: Old,
    on: On,
    run: for<'a> fn(&'a Probe<'a>) -> LocalBoxFuture<'a, Result<(), Verdict>>,
}

/// In the order of the report. `framing` is last, because it judges the form of all the replies before it.
const GROUPS: &[&[Case]] = &[
    card::CASES,
    messages::CASES,
    tasks::CASES,
    lists::CASES,
    streams::CASES,
    push::CASES,
    access::CASES,
    framing::CASES,
];

pub async fn run(target: &Target, filter: &str) -> Report {
    let mut rows = Vec::new();
    for case in GROUPS.iter().copied().flatten().filter(|case| filter.split('|').any(|part| case.name.contains(part))) {
        let cells =
            join_all(target.wires.iter().enumerate().map(|(column, wire)| cell(case, target, wire, column))).await;
        rows.push(Row { case, cells });
    }
    Report { columns: target.wires.iter().map(Wire::name).collect(), rows }
}

async fn cell(case: &Case, target: &Target, wire: &Wire, column: usize) -> Option<Cell> {
    if !matches!(case.on, On::All) && case.on != On::Only(wire.binding) && (case.on, column) != (On::Card, 0) {
        return None;
    }
    let (section, level) = match case.old {
        Old::Section(section) if wire.old => (format!("0.3 §{section}"), case.level),
        Old::Lacks if wire.old => return None,
        _ => (format!("§{}", case.section), if wire.old { Level::Should } else { case.level }),
    };
    let probe = Probe { target, wire: wire.clone() };
    let result = tokio::time::timeout(PATIENCE, (case.run)(&probe)).await;
    Some(Cell {
        section,
        level,
        result: result.unwrap_or_else(|_| Err(Verdict::Fail(format!("no end within {PATIENCE:?}")))),
    })
}
