//! One bar for each workload: a2ad's cost as a share of the best peer's.

use super::{
    report::{Row, number},
    server::Contender,
};

const LEFT: f64 = 200.0;
/// The length of the best peer's bar.
const WHOLE: f64 = 360.0;

pub fn svg(rows: &[Row]) -> String {
    let costs = rows.iter().filter(|row| row.unit() != "a second");
    let costs: Vec<_> = costs.filter_map(|row| Some((row, row.figure(Contender::A2ad)?, row.best_peer()?))).collect();
    let height = 70 + 26 * costs.len();
    let mut svg = format!(
        r##"<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 760 {height}" width="760" font-family="sans-serif" font-size="13">
<rect width="760" height="{height}" fill="#fff"/>
<text x="12" y="24" font-weight="bold">The cost of a2ad (blue) beside that of the best other server (grey). Shorter is better.</text>
<text x="12" y="43" fill="#555">CPU time for each operation, or memory. The black mark is the floor: bare axum replaying bytes.</text>
"##
    );
    for (index, (row, ours, best)) in costs.into_iter().enumerate() {
        let (y, length) = (60 + 26 * index, |figure: f64| (figure / best).min(1.0) * WHOLE);
        svg += &format!(
            r##"<text x="12" y="{text}">{name}</text><rect x="{LEFT}" y="{y}" width="{WHOLE}" height="18" fill="#d9dde4"/>
<rect x="{LEFT}" y="{y}" width="{bar:.0}" height="18" fill="#2f5fd0"/><text x="{right}" y="{text}">{ours} against {best} {unit}</text>
"##,
            text = y + 14,
            name = row.workload.name,
            bar = length(ours),
            right = LEFT + WHOLE + 8.0,
            ours = number(ours),
            best = number(best),
            unit = row.unit(),
        );
        if let Some(floor) = row.figure(Contender::Floor) {
            svg += &format!("<rect x=\"{:.0}\" y=\"{}\" width=\"2\" height=\"22\"/>\n", LEFT + length(floor), y - 2);
        }
    }
    svg + "</svg>\n"
}
