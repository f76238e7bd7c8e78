//! Counts what is in use, overall and by caller, so that one caller cannot take it all.

use std::{collections::hash_map::Entry, sync::Arc};

use a2a_host_types::{Error, ErrorKind, Str};
use foldhash::HashMap;
use parking_lot::Mutex;

use crate::Caller;

pub(crate) struct Quota {
    what: &'static str,
    overall: usize,
    per_caller: usize,
    used: Mutex<Used>,
}

#[derive(Default)]
struct Used {
    overall: usize,
    /// By name alone, since a caller can name any number of tenants.
    by_name: HashMap<Str, usize>,
}

impl Quota {
    pub(crate) fn new(what: &'static str, overall: usize, per_caller: usize) -> Arc<Self> {
        Arc::new(Self { what, overall, per_caller, used: Mutex::default() })
    }

    /// The anonymous caller stands for everyone, so only the overall limit holds for it.
    pub(crate) fn take(self: &Arc<Self>, Caller { name, .. }: &Caller) -> Result<Share, Error> {
        let refuse = |who, limit| {
            Error::new(ErrorKind::Overloaded, format!("{who} is at its limit of {limit} {} at once", self.what))
        };
        let mut used = self.used.lock();
        if used.overall >= self.overall {
            return Err(refuse("The server", self.overall));
        }
        if !name.is_empty() {
            if used.by_name.get(name).copied().unwrap_or(0) >= self.per_caller {
                return Err(refuse("This caller", self.per_caller));
            }
            *used.by_name.entry(name.clone()).or_default() += 1;
        }
        used.overall += 1;
        Ok(Share { quota: self.clone(), name: name.clone() })
    }

    pub(crate) fn used(&self) -> usize {
        self.used.lock().overall
    }
}

/// Counts until it is dropped.
pub(crate) struct Share {
    quota: Arc<Quota>,
    name: Str,
}

impl Drop for Share {
    fn drop(&mut self) {
        let mut used = self.quota.used.lock();
        used.overall -= 1;
        if let Entry::Occupied(mut count) = used.by_name.entry(std::mem::take(&mut self.name)) {
            *count.get_mut() -= 1;
            if *count.get() == 0 {
                count.remove();
            }
        }
    }
}
