//! A task's reads from the store and its writes to it, one at a time.

use std::{sync::Arc, time::Duration};

use a2a_host_types::{Error, Str, v1::StreamResponse};

use crate::{
    host::{ATTEMPTS, contended},
    lifecycle::{Command, Record},
    live::{Live, State, moved},
    push,
    replica::Detour,
};

const LOST_TURN: &str = "The server stopped while this task was running.";
/// Clients may have seen events of a lost turn that the store never did. Numbers start again well past those.
const PAST_UNSTORED: u64 = 1 << 32;

/// The right to write a task to the store. Its methods must not be dropped before they finish.
pub(crate) struct Gate<'a> {
    pub live: &'a Arc<Live>,
    _held: tokio::sync::MutexGuard<'a, ()>,
}

impl Live {
    pub(crate) async fn gate(self: &Arc<Self>) -> Gate<'_> {
        Gate { live: self, _held: self.gate.lock().await }
    }

    /// Makes a state change for a turn, trying until the store takes it or the turn is over. Nobody is left waiting
    /// meanwhile: they get the store's error. Must not be dropped.
    pub(crate) async fn persist(self: &Arc<Self>, turn: u64, command: Command, then: impl FnOnce(&mut State)) {
        let (mut then, mut pause) = (Some(then), Duration::from_millis(50));
        loop {
            let gate = self.gate().await;
            let current = {
                let mut state = self.state.lock();
                state.turn(turn).is_some() && state.record.permits(&command).is_ok()
            };
            if !current {
                return;
            }
            match gate.change(command.clone(), |state| then.take().map(|then| then(state))).await {
                Ok(Some(_)) => return,
                Ok(None) => {}
                Err(error) => self.state.lock().fail_listeners(&error),
            }
            drop(gate);
            if self.host.is_closed() {
                // The next start finds the task running, and fails it.
                return self.abandon_turn();
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_secs(1));
        }
    }

    /// Stores the output so far, unless another write is under way. A failure leaves it for the next time.
    pub(crate) async fn flush(self: Arc<Self>) {
        let Ok(held) = self.gate.try_lock() else { return };
        let gate = Gate { live: &self, _held: held };
        if self.host.confirm_lease().await.is_err() {
            return;
        }
        let (chunks, expected, seq) = {
            let mut state = self.state.lock();
            (std::mem::take(&mut state.unsaved), state.stored, state.record.seq)
        };
        if chunks.is_empty() {
            return;
        }
        let (caller, id) = &self.key;
        let reloaded = match self.host.store.append(caller, id, &chunks, expected, seq).await {
            Ok(()) => {
                let mut state = self.state.lock();
                if state.stored == expected {
                    state.stored = seq;
                }
                return;
            }
            Err(error) if error.is_stale() => gate.reload().await.is_ok(),
            Err(error) => {
                tracing::warn!(task = %id, %error, "cannot store output yet");
                false
            }
        };
        if !self.read(|state| state.turn.is_some()) {
            return;
        }
        // After a stale write, which chunks the store has is unknown, so it gets the whole task.
        let stored_whole = reloaded && gate.edit(|_| Ok(())).await == Ok(Some(()));
        if !stored_whole {
            let mut state = self.state.lock();
            // The store's number is put back too, so that the next try is stale again rather than a repeat.
            if state.turn.is_some() {
                state.stored = expected;
                state.unsaved.splice(..0, chunks);
            }
        }
    }
}

impl Gate<'_> {
    /// Reads the task unless it is known, and takes it on if it has no home or has lost its turn. Returns whether it exists.
    pub(crate) async fn load(&self) -> Result<bool, Detour> {
        let (live, host) = (self.live, &self.live.host);
        for _ in 0..ATTEMPTS {
            let known = live.read(|state| {
                state.stored > 0 && host.is_home(&state.record) && (state.turn.is_some() || !state.in_doubt)
            });
            if !known {
                self.reload().await?;
            }
            if live.state.lock().stored == 0 {
                return Ok(false);
            }
            let moved_in = host.peers.is_some() && Box::pin(self.move_in()).await?;
            let lost = live.read(|state| state.record.running && state.turn.is_none());
            let take_on = |record: &mut Record| {
                record.seq += if lost { PAST_UNSTORED } else { 1 };
                lost.then(|| record.step(Command::fail(LOST_TURN), host.now())).transpose()
            };
            let taken = if lost || moved_in { self.save(take_on, |_| ()).await } else { Ok(Some(())) };
            match taken {
                Ok(Some(())) => {
                    push::dispatch(live, &mut live.state.lock());
                    return Ok(true);
                }
                Ok(None) => {}
                Err(error) => {
                    // The copy may say that this is its home, which the store does not.
                    live.disown();
                    return Err(error.into());
                }
            }
        }
        Err(contended().into())
    }

    /// Makes this replica the copy's home, or says where that is. Returns whether the store must be told.
    async fn move_in(&self) -> Result<bool, Detour> {
        let (live, host) = (self.live, &self.live.host);
        let record = live.state.lock().record.clone();
        let (context, ended) =
            ((live.key.0.clone(), record.task.context_id.clone()), record.task.status.state.is_terminal());
        let (foreign, needs_home) = (!host.is_home(&record), record.is_busy() || !ended);
        if foreign && needs_home && host.is_alive(&record.home).await? {
            return Err(Detour::To(record.home));
        }
        if host.is_stopping() && !ended && (foreign || !record.running) && host.release(&context).await? {
            if !foreign {
                let leave = |record: &mut Record| {
                    record.home = Str::default();
                    Ok(())
                };
                self.edit(leave).await?;
                live.disown();
            }
            return Err(Detour::Released);
        }
        if foreign && host.profile.per_context && !ended && !record.running {
            host.claim(&context, true).await?;
        }
        live.state.lock().record.home = host.replica();
        Ok(foreign && needs_home)
    }

    /// [`load`](Self::load), for a task that a client names.
    pub(crate) async fn find(&self) -> Result<(), Detour> {
        let found = self.load().await? && self.live.state.lock().show();
        if found { Ok(()) } else { Err(Error::task_not_found(&self.live.key.1).into()) }
    }

    /// [`find`](Self::find), where no write follows. Only a write would show that a full store has dropped the task of
    /// a resting copy.
    pub(crate) async fn find_to_read(&self) -> Result<(), Detour> {
        if self.live.read(|state| state.stored > 0 && state.turn.is_none() && !state.feed.has_readers()) {
            self.reload().await?;
        }
        self.find().await
    }

    /// Takes the store's word for the task.
    async fn reload(&self) -> Result<(), Error> {
        let Live { key: (caller, id), host, .. } = &**self.live;
        let found = host.store.load(caller, id).await?;
        let mut state = self.live.state.lock();
        let unchanged = state.stored > 0 && found.as_ref() == Some(&state.record);
        (state.stored, state.in_doubt) = (found.as_ref().map_or(0, |record| record.seq), false);
        if unchanged {
            return Ok(());
        }
        let ours = |found: &Record| found.running && found.changed == state.record.changed && host.is_home(found);
        if state.turn.is_some() && found.as_ref().is_some_and(ours) {
            // A write of output took effect although it was reported as failed.
            return Ok(());
        }
        state.fail_listeners(&if found.is_some() { moved(id) } else { Error::task_not_found(id) });
        state.record = found.unwrap_or_else(|| host.blank.clone());
        state.unsaved.clear();
        if state.turn.is_some() {
            host.request_sweep();
        }
        drop(state);
        self.live.abandon_turn();
        Ok(())
    }

    /// Stores a state change, publishes it, and runs `then` before anything else can happen to the task. `None` means
    /// that the store had another version, which is now loaded: decide again.
    pub(crate) async fn change<T>(
        &self,
        command: Command,
        then: impl FnOnce(&mut State) -> T,
    ) -> Result<Option<T>, Error> {
        let (now, mut command) = (self.live.host.now(), command);
        // What the agent has noted belongs on the turn's last event, whoever ends the turn.
        if let Command::End { metadata, .. } | Command::Cancel { metadata, .. } = &mut command {
            let noted = self.live.state.lock().turn.as_ref().and_then(|turn| turn.metadata.clone());
            *metadata = noted.into_iter().chain(metadata.take()).reduce(|noted, own| noted.merged(&own));
        }
        self.save(|record| record.step(command, now).map(Some), then).await
    }

    /// [`change`](Self::change), for an edit that is no event.
    pub(crate) async fn edit(&self, edit: impl FnOnce(&mut Record) -> Result<(), Error>) -> Result<Option<()>, Error> {
        let renumbered = |record: &mut Record| {
            record.seq += 1;
            edit(record).map(|()| None)
        };
        self.save(renumbered, |_| ()).await
    }

    /// [`change`](Self::change), for any edit of the record.
    pub(crate) async fn save<T>(
        &self,
        edit: impl FnOnce(&mut Record) -> Result<Option<StreamResponse>, Error>,
        then: impl FnOnce(&mut State) -> T,
    ) -> Result<Option<T>, Error> {
        let Live { key: (caller, _), host, .. } = &**self.live;
        let (replica, before) = (host.replica(), self.live.state.lock().stored);
        host.confirm_lease().await?;
        let (next, event, expected) = {
            let mut state = self.live.state.lock();
            // The write was decided on before the replica found that it had been taken for dead.
            if host.replica() != replica || state.stored != before || (before > 0 && !host.is_home(&state.record)) {
                drop(state);
                self.live.disown();
                return Ok(None);
            }
            let mut next = state.record.clone();
            let event = edit(&mut next)?;
            state.frozen = true;
            (next, event, state.stored)
        };
        let saved = host.store.save(caller, &next, expected).await;
        let done = {
            let mut state = self.live.state.lock();
            (state.frozen, state.in_doubt) = (false, saved.is_err());
            saved.map(|()| {
                state.adopt(next, event, host);
                let done = then(&mut state);
                push::dispatch(self.live, &mut state);
                done
            })
        };
        self.live.changed.notify_waiters();
        match done {
            Ok(done) => Ok(Some(done)),
            Err(error) if error.is_stale() => self.reload().await.map(|()| None),
            Err(error) => {
                host.request_sweep();
                Err(error.into())
            }
        }
    }
}
