//! Writes an answer as it arrives, and nothing of it twice.

use std::{
    collections::HashMap,
    fs::File,
    io::{self, Write},
    path::{Path, PathBuf},
};

use a2a_host::types::{
    Str,
    v1::{Content, Part},
};

use super::screen::{DIM, PLAIN, Screen, WAITING};

#[derive(Default)]
pub struct Answer {
    /// Where files go.
    pub folder: Option<PathBuf>,
    /// By the id of an artifact or a message.
    written: HashMap<Str, Written>,
    /// The one that was written to last, once there is one.
    current: Option<Str>,
}

#[derive(Default)]
struct Written {
    text: String,
    others: Vec<Part>,
}

fn others(parts: &[Part]) -> Vec<Part> {
    parts.iter().filter(|part| part.as_text().is_none()).cloned().collect()
}

fn text(parts: &[Part]) -> String {
    parts.iter().filter_map(Part::as_text).collect()
}

impl Answer {
    pub fn has(&self, id: &str) -> bool {
        self.written.contains_key(id)
    }

    pub fn has_begun(&self) -> bool {
        self.current.is_some()
    }

    /// Notes what an earlier turn has answered.
    pub fn skip(&mut self, id: &Str, parts: &[Part]) {
        self.written.insert(id.clone(), Written { text: text(parts), others: others(parts) });
    }

    /// Takes the whole content of `id`, of which some may have been written.
    pub fn set(&mut self, screen: &mut Screen, id: &Str, parts: &[Part]) -> io::Result<()> {
        let Some(written) = self.written.get(id) else { return self.add(screen, id, parts) };
        if let Some(text) = text(parts).strip_prefix(&written.text)
            && let Some(others) = others(parts).strip_prefix(&*written.others)
        {
            return self.add(screen, id, &[&[Part::text(text)], others].concat());
        }
        screen.note(WAITING, "The agent took back some of its answer, which starts again.")?;
        self.written.remove(id);
        self.current = None;
        self.add(screen, id, parts)
    }

    pub fn add(&mut self, screen: &mut Screen, id: &Str, parts: &[Part]) -> io::Result<()> {
        let written = self.written.entry(id.clone()).or_default();
        for part in parts.iter().filter(|part| part.as_text() != Some("")) {
            if self.current.replace(id.clone()).as_ref() != Some(id) {
                screen.end_result_line()?;
            }
            let mut line = |line: &str| {
                screen.end_result_line()?;
                screen.result(PLAIN, line).and(screen.end_result_line())
            };
            match &part.content {
                Content::Text(text) => {
                    written.text.push_str(text);
                    screen.result(PLAIN, text)?;
                    continue;
                }
                Content::Data(data) => line(data.as_str())?,
                Content::Url(url) => line(url)?,
                Content::Raw(raw) => screen.note(DIM, &file(self.folder.as_deref(), &part.filename, &raw.0)?)?,
            }
            written.others.push(part.clone());
        }
        Ok(())
    }
}

/// Saves a file if there is a folder for it, and says what became of it.
fn file(folder: Option<&Path>, name: &str, bytes: &[u8]) -> io::Result<String> {
    // The agent chooses the name, but not the folder, and cannot make a hidden file.
    let name = name.rsplit(['/', '\\']).next().unwrap_or_default().trim_start_matches('.');
    let name = if name.is_empty() { "file".into() } else { name.replace(char::is_control, "_") };
    let name = &name[name.ceil_char_boundary(name.len().saturating_sub(200))..];
    let Some(folder) = folder else { return Ok(format!("{name}: {} bytes; --save DIR keeps it", bytes.len())) };
    let explain = |error: io::Error| io::Error::other(format!("cannot save {name} in {}: {error}", folder.display()));
    std::fs::create_dir_all(folder).map_err(explain)?;
    let mut path = folder.join(name);
    for number in 2.. {
        match File::create_new(&path).and_then(|mut file| file.write_all(bytes)) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {
                path = folder.join(format!("{number}-{name}"))
            }
            saved => {
                saved.map_err(explain)?;
                break;
            }
        }
    }
    Ok(format!("saved {}", path.display()))
}
