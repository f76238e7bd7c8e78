//! The two output streams: the result on stdout, and everything about it on stderr.

use std::{
    borrow::Cow,
    io::{self, IsTerminal, Write},
};

use a2a_host::types::{json, v1::TaskState};
use anstyle::{AnsiColor, Style};

pub const PLAIN: Style = Style::new();
pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const TOOL: Style = AnsiColor::Cyan.on_default();
pub const BAD: Style = AnsiColor::Red.on_default();
pub const WAITING: Style = AnsiColor::Yellow.on_default();

pub fn style_of(state: TaskState) -> Style {
    match state {
        TaskState::Completed => AnsiColor::Green.on_default(),
        state if state.is_terminal() => BAD,
        state if state.is_interrupted() => WAITING,
        _ => TOOL,
    }
}

/// The text without the characters that command a terminal, or reorder what it shows.
pub fn inert(text: &str) -> Cow<'_, str> {
    let commands = |letter: char| {
        (letter.is_control() && !matches!(letter, '\n' | '\t'))
            || matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
    };
    if text.contains(commands) { text.replace('\r', "").replace(commands, "\u{fffd}").into() } else { text.into() }
}

/// The start of a text, on one line.
pub fn glimpse(text: &str, most: usize) -> String {
    let mut letters = text.split_whitespace().flat_map(|word| [" ", word]).skip(1).flat_map(str::chars);
    let start: String = letters.by_ref().take(most).collect();
    inert(&start).into_owned() + if letters.next().is_some() { "…" } else { "" }
}

/// One stream, and whether its last line is unfinished.
struct Stream {
    terminal: bool,
    colour: bool,
    mid_line: bool,
}

impl Stream {
    fn new(terminal: bool) -> Self {
        Self { terminal, colour: terminal && crate::colour_is_wanted(), mid_line: false }
    }

    fn write(&mut self, to: &mut impl Write, style: Style, text: &str) -> io::Result<()> {
        if text.is_empty() {
            return Ok(());
        }
        self.mid_line = !text.ends_with('\n');
        let style = if self.colour { style } else { PLAIN };
        write!(to, "{style}{text}{style:#}")
    }

    fn end_line(&mut self, to: &mut impl Write) -> io::Result<()> {
        if self.mid_line { self.write(to, PLAIN, "\n") } else { Ok(()) }
    }
}

pub struct Screen {
    stdout: io::BufWriter<io::Stdout>,
    out: Stream,
    err: Stream,
}

impl Screen {
    pub fn new() -> Self {
        let (out, err) = (Stream::new(io::stdout().is_terminal()), Stream::new(io::stderr().is_terminal()));
        Self { stdout: io::BufWriter::new(io::stdout()), out, err }
    }

    /// Adds to the result. A pipe gets it byte for byte.
    pub fn result(&mut self, style: Style, text: &str) -> io::Result<()> {
        self.err.end_line(&mut io::stderr())?;
        self.out.write(&mut self.stdout, style, &if self.out.terminal { inert(text) } else { text.into() })
    }

    pub fn end_result_line(&mut self) -> io::Result<()> {
        self.out.end_line(&mut self.stdout)
    }

    pub fn json(&mut self, value: &impl serde::Serialize) -> io::Result<()> {
        self.result(PLAIN, &String::from_utf8_lossy(&json::to_vec(value)))?;
        self.end_result_line()
    }

    /// Adds to what is said beside the result.
    pub fn aside(&mut self, style: Style, text: &str) -> io::Result<()> {
        if self.out.terminal && self.err.terminal {
            self.end_result_line()?;
        }
        self.flush()?;
        self.err.write(&mut io::stderr(), style, &inert(text))
    }

    /// An aside on a line of its own.
    pub fn note(&mut self, style: Style, line: &str) -> io::Result<()> {
        self.err.end_line(&mut io::stderr())?;
        self.aside(style, line)?;
        self.err.end_line(&mut io::stderr())
    }

    pub fn flush(&mut self) -> io::Result<()> {
        self.stdout.flush()
    }

    /// Ends both streams' lines.
    pub fn finish(&mut self) -> io::Result<()> {
        self.err.end_line(&mut io::stderr())?;
        self.end_result_line().and(self.flush())
    }
}
