use std::{
    ffi::OsString,
    path::{Path, PathBuf},
};

use a2a_host_core::BoxError;
use tokio::process::Command;

/// What to run, and where. No shell is involved.
#[derive(Clone)]
pub struct Program {
    path: PathBuf,
    args: Vec<OsString>,
    pub(crate) cwd: PathBuf,
    /// `None` hides a variable.
    env: Vec<(OsString, Option<OsString>)>,
}

impl Program {
    /// Finds a program as a shell would, from the current directory, where it will also run.
    pub fn new(name: &str) -> Result<Self, BoxError> {
        let place = if name.contains('/') { "or is not executable" } else { "on PATH" };
        let path = which::which(name).map_err(|_| format!("the program {name:?} was not found {place}"))?;
        // The server's own settings include its tokens and its store's address.
        let own = std::env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"A2AD_"));
        let env = own.map(|(name, _)| (name, None)).collect();
        Ok(Self { path: std::path::absolute(path)?, args: Vec::new(), cwd: std::env::current_dir()?, env })
    }

    /// Splits a command line into words by shell rules, with no expansion, and finds its program.
    pub fn parse(line: &str) -> Result<Self, BoxError> {
        let words = shlex::split(line).ok_or("the command has an unclosed quote")?;
        let (name, args) = words.split_first().ok_or("the command is empty")?;
        Ok(Self::new(name)?.args(args))
    }

    /// Adds arguments.
    pub fn args(mut self, args: impl IntoIterator<Item: Into<OsString>>) -> Self {
        self.args.extend(args.into_iter().map(Into::into));
        self
    }

    /// Sets the directory to work in, which must exist.
    pub fn cwd(self, cwd: impl AsRef<Path>) -> Result<Self, BoxError> {
        let found = cwd.as_ref().canonicalize().ok().filter(|cwd| cwd.is_dir());
        Ok(Self { cwd: found.ok_or_else(|| format!("{} is not a directory", cwd.as_ref().display()))?, ..self })
    }

    /// Sets a variable of the environment.
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.push((name.into(), Some(value.into())));
        self
    }

    /// Hides a variable of the environment.
    pub fn env_remove(mut self, name: impl Into<OsString>) -> Self {
        self.env.push((name.into(), None));
        self
    }

    /// The program's file name.
    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    pub(crate) fn command(&self) -> Command {
        self.command_in(&self.cwd)
    }

    pub(crate) fn command_in(&self, cwd: &Path) -> Command {
        let mut command = Command::new(&self.path);
        command.args(&self.args).current_dir(cwd).env("PWD", cwd);
        for (name, value) in &self.env {
            match value {
                Some(value) => command.env(name, value),
                None => command.env_remove(name),
            };
        }
        command
    }
}

/// Arguments and variables can hold secrets, so only the program shows.
impl std::fmt::Debug for Program {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.debug_struct("Program").field("path", &self.path).finish_non_exhaustive()
    }
}
