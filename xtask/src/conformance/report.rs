use std::fmt::{self, Display, Write};

use super::cases::{Case, Level, Verdict};

pub struct Report {
    pub columns: Vec<String>,
    pub rows: Vec<Row>,
}

pub struct Row {
    pub case: &'static Case,
    /// `None` where the case does not apply.
    pub cells: Vec<Option<Cell>>,
}

pub struct Cell {
    pub section: String,
    pub level: Level,
    pub result: Result<(), Verdict>,
}

impl Cell {
    fn word(&self) -> &'static str {
        match (&self.result, self.level) {
            (Ok(()), _) => "pass",
            (Err(Verdict::Skip(_)), _) => "skip",
            (Err(Verdict::Fail(_)), Level::Must) => "FAIL",
            (Err(Verdict::Fail(_)), Level::Should) => "warn",
        }
    }
}

impl Report {
    fn cells(&self) -> impl Iterator<Item = (&Case, &str, &Cell)> {
        self.rows.iter().flat_map(|row| {
            row.cells
                .iter()
                .zip(&self.columns)
                .filter_map(|(cell, column)| Some((row.case, column.as_str(), cell.as_ref()?)))
        })
    }

    fn count(&self, word: &str) -> usize {
        self.cells().filter(|(_, _, cell)| cell.word() == word).count()
    }

    pub fn failed_musts(&self) -> usize {
        self.count("FAIL")
    }

    pub fn is_whole(&self) -> bool {
        self.cells().all(|(_, _, cell)| cell.result.is_ok())
    }

    pub fn junit(&self) -> String {
        let escape = |text: &str| {
            let text = text.replace('&', "&amp;").replace('<', "&lt;").replace('"', "&quot;");
            text.replace(|letter: char| letter.is_control() || matches!(letter, '\u{FFFE}' | '\u{FFFF}'), " ")
        };
        let (tests, failures, skipped) =
            (self.cells().count(), self.count("FAIL") + self.count("warn"), self.count("skip"));
        let mut xml = format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuite name=\"A2A conformance\" tests=\"{tests}\" failures=\"{failures}\" skipped=\"{skipped}\">\n"
        );
        for (case, column, cell) in self.cells() {
            let detail = match &cell.result {
                Ok(()) => String::new(),
                Err(Verdict::Skip(why)) => format!("<skipped message=\"{}\"/>", escape(why)),
                Err(Verdict::Fail(why)) => format!("<failure type=\"{}\" message=\"{}\"/>", cell.level, escape(why)),
            };
            let name = format!("{} ({}, {})", case.name, cell.section, cell.level);
            let _ = writeln!(xml, "  <testcase classname=\"{column}\" name=\"{name}\">{detail}</testcase>");
        }
        xml + "</testsuite>\n"
    }
}

impl Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let width = self.rows.iter().map(|row| row.case.name.len()).max().unwrap_or_default();
        writeln!(f, "{:width$}  {:7}  {:6}  {}", "Case", "§", "Level", self.columns.join("  "))?;
        for Row { case, cells } in &self.rows {
            let words = cells
                .iter()
                .zip(&self.columns)
                .map(|(cell, column)| format!("{:1$}", cell.as_ref().map_or("", Cell::word), column.len()));
            writeln!(
                f,
                "{:width$}  {:7}  {:6}  {}",
                case.name,
                case.section,
                case.level,
                words.collect::<Vec<_>>().join("  ").trim_end()
            )?;
        }
        writeln!(f)?;
        for (case, column, cell) in self.cells() {
            if let Err(Verdict::Skip(why) | Verdict::Fail(why)) = &cell.result {
                let why = why.replace(char::is_control, " ");
                writeln!(f, "{} {}, {column} ({}): {why:.400}", cell.word(), case.name, cell.section)?;
            }
        }
        let (passed, failed, skipped) =
            (self.count("pass"), self.count("FAIL") + self.count("warn"), self.count("skip"));
        writeln!(f, "{passed} passed, {failed} failed, {skipped} skipped")
    }
}
