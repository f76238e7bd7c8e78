//! A task that is in use: the one copy in this process that its turn, its readers and requests share.
//!
//! `state` is what clients may see, and is locked briefly. The [`Gate`] is held across a write to the store. A state
//! change is worked out on a copy, stored, and only then put in `state`, so a failed write changes nothing.

use std::{pin::pin, sync::Arc, time::Duration};

use a2a_host_types::{
    Error, ErrorKind, Metadata, Str,
    v1::{Message, StreamResponse},
};
use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Notify, oneshot};

use crate::{
    call::Key,
    feed::Feed,
    host::Shared,
    lanes::Asking,
    lifecycle::{Chunk, Command, Record},
    push,
};

pub(crate) const LOST_TURN: &str = "The server stopped while this task was running.";

pub(crate) struct Live {
    pub key: Key,
    pub host: Arc<Shared>,
    pub state: Mutex<State>,
    /// Lets one question be open at a time.
    pub questions: tokio::sync::Mutex<()>,
    gate: tokio::sync::Mutex<()>,
    /// Signalled after each attempt at a state change.
    changed: Notify,
}

pub(crate) struct State {
    pub record: Record,
    /// The record's number in the store, or 0 if it is not there or not yet loaded.
    pub stored: u64,
    /// Output that the store does not have.
    pub unsaved: Vec<Chunk>,
    /// A state change is on its way to the store, and output must wait for it.
    frozen: bool,
    pub feed: Feed,
    /// Blocking sends, which get the task when it next settles.
    pub waiters: Vec<oneshot::Sender<Result<Record, Error>>>,
    pub turn: Option<TurnState>,
    /// The webhooks that have a task delivering to them.
    pub couriers: Vec<Str>,
}

#[derive(Default)]
pub(crate) struct TurnState {
    /// The task's sequence number when the turn began.
    pub id: u64,
    /// A client knows of the task, so a direct message is no longer possible.
    pub shown: bool,
    /// The agent has answered with a direct message, which is on its way to the store.
    pub direct: bool,
    /// The names and ids of the artifacts that can still be added to.
    pub open: Vec<(Str, Str)>,
    /// For the turn's last event.
    pub metadata: Option<Metadata>,
    /// Output was refused, so the turn must not count as a success.
    pub refused: Option<Error>,
    pub question: Option<Question>,
}

pub(crate) struct Question {
    pub reply: oneshot::Sender<Arc<Message>>,
    /// Progress waits for the reply, because its event would look like another question.
    pub held: Vec<Command>,
    pub _listed: Asking,
}

impl State {
    pub(crate) fn turn(&mut self, id: u64) -> Option<&mut TurnState> {
        self.turn.as_mut().filter(|turn| turn.id == id)
    }

    /// Notes that a client is about to see the task. False if there is none to see.
    pub(crate) fn show(&mut self) -> bool {
        let direct = self.record.direct || self.turn.as_ref().is_some_and(|turn| turn.direct);
        if let Some(turn) = &mut self.turn {
            turn.shown = true;
        }
        self.stored > 0 && !direct
    }

    /// Gives an error to everyone who waits on the task.
    pub(crate) fn fail_listeners(&mut self, error: &Error) {
        self.feed.fail(error);
        for waiter in self.waiters.drain(..) {
            let _ = waiter.send(Err(error.clone()));
        }
    }

    /// Carries out output or progress, which readers get before the store does.
    pub(crate) fn emit(&mut self, command: Command, host: &Shared) -> Result<(), Error> {
        // Output carries no time, and is too frequent to read the clock for nothing.
        let now = if matches!(command, Command::Output { .. }) { self.record.changed } else { host.now() };
        let event = self.record.step(command, now)?;
        if let StreamResponse::ArtifactUpdate(update) = &event {
            match self.unsaved.last_mut() {
                Some(last) if update.append && last.artifact.artifact_id == update.artifact.artifact_id => {
                    last.artifact.extend(&update.artifact.parts);
                }
                _ => self.unsaved.push(Chunk { artifact: update.artifact.clone(), append: update.append }),
            }
        }
        self.feed.publish(self.record.seq, event, &host.limits);
        Ok(())
    }

    /// Ends the open question, if there is one, and lets its held progress go.
    pub(crate) fn close_question(&mut self, host: &Shared) -> Option<oneshot::Sender<Arc<Message>>> {
        let question = self.turn.as_mut()?.question.take()?;
        for progress in question.held {
            let _ = self.emit(progress, host);
        }
        Some(question.reply)
    }
}

impl Live {
    pub(crate) fn new(key: Key, host: Arc<Shared>) -> Self {
        let state = State {
            record: host.blank.clone(),
            stored: 0,
            unsaved: Vec::new(),
            frozen: false,
            feed: Feed::default(),
            waiters: Vec::new(),
            turn: None,
            couriers: Vec::new(),
        };
        let (gate, questions) = Default::default();
        Self { key, host, state: Mutex::new(state), gate, questions, changed: Notify::new() }
    }

    pub(crate) async fn gate(self: &Arc<Self>) -> Gate<'_> {
        Gate { live: self, _held: self.gate.lock().await }
    }

    /// The state, once `ready` holds for it.
    async fn when(&self, ready: impl Fn(&mut State) -> bool) -> MutexGuard<'_, State> {
        let check = || Some(self.state.lock()).and_then(|mut state| ready(&mut state).then_some(state));
        loop {
            if let Some(state) = check() {
                return state;
            }
            let changed = pin!(self.changed.notified());
            if check().is_none() {
                changed.await;
            }
        }
    }

    /// The state, once no state change is on its way.
    pub(crate) async fn thawed(&self) -> MutexGuard<'_, State> {
        self.when(|state| !state.frozen).await
    }

    /// Waits until a turn is over.
    pub(crate) async fn over(&self, turn: u64) {
        drop(self.when(|state| state.turn(turn).is_none()).await);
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
            if self.host.is_stopping() {
                // The next start finds the task running, and fails it.
                return self.abandon_turn();
            }
            tokio::time::sleep(pause).await;
            pause = (pause * 2).min(Duration::from_secs(1));
        }
    }

    fn abandon_turn(&self) {
        self.state.lock().turn = None;
        self.changed.notify_waiters();
    }

    /// Stores the output so far, unless another write is under way. A failure leaves it for the next time.
    pub(crate) async fn flush(self: Arc<Self>) {
        let Ok(held) = self.gate.try_lock() else { return };
        let gate = Gate { live: &self, _held: held };
        let (chunks, expected, seq) = {
            let mut state = self.state.lock();
            (std::mem::take(&mut state.unsaved), state.stored, state.record.seq)
        };
        if chunks.is_empty() {
            return;
        }
        let (caller, id) = &self.key;
        match self.host.store.append(caller, id, &chunks, expected, seq).await {
            Ok(()) => self.state.lock().stored = seq,
            // Which chunks the store has is now unknown, so it gets the whole task.
            Err(error) if error.is_stale() => {
                if gate.reload().await.is_ok() && self.state.lock().turn.is_some() {
                    let _ = gate.edit(|_| Ok(())).await;
                }
            }
            Err(error) => {
                tracing::warn!(task = %id, %error, "cannot store output yet");
                self.state.lock().unsaved.splice(..0, chunks);
            }
        }
    }
}

impl Drop for Live {
    fn drop(&mut self) {
        self.host.forget(&self.key);
    }
}

/// The right to write a task to the store. Its methods must not be dropped before they finish.
pub(crate) struct Gate<'a> {
    pub live: &'a Arc<Live>,
    _held: tokio::sync::MutexGuard<'a, ()>,
}

impl Gate<'_> {
    /// Reads the task, unless it is known. Returns whether it exists.
    pub(crate) async fn load(&self) -> Result<bool, Error> {
        if self.live.state.lock().stored == 0 {
            self.reload().await?;
        }
        let lost = {
            let state = self.live.state.lock();
            state.stored > 0 && state.record.running && state.turn.is_none()
        };
        if lost {
            self.change(Command::fail(LOST_TURN), |_| ()).await?;
        }
        let mut state = self.live.state.lock();
        push::dispatch(self.live, &mut state);
        Ok(state.stored > 0)
    }

    /// [`load`](Self::load), for a task that a client names.
    pub(crate) async fn find(&self) -> Result<(), Error> {
        let found = self.load().await? && self.live.state.lock().show();
        if found { Ok(()) } else { Err(Error::task_not_found(&self.live.key.1)) }
    }

    /// Takes the store's word for the task.
    async fn reload(&self) -> Result<(), Error> {
        let Live { key: (caller, id), host, .. } = &**self.live;
        let found = host.store.load(caller, id).await?;
        let mut state = self.live.state.lock();
        state.stored = found.as_ref().map_or(0, |record| record.seq);
        let ours = |found: &Record| found.running && found.changed == state.record.changed;
        if state.turn.is_some() && found.as_ref().is_some_and(ours) {
            // A write of output took effect although it was reported as failed.
            return Ok(());
        }
        state.fail_listeners(&match found {
            Some(_) => Error::new(ErrorKind::Unavailable, format!("Task {id} changed elsewhere; read it again")),
            None => Error::task_not_found(id),
        });
        state.record = found.unwrap_or_else(|| host.blank.clone());
        state.unsaved.clear();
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
        let now = self.live.host.now();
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
        let (next, event, expected) = {
            let mut state = self.live.state.lock();
            let mut next = state.record.clone();
            let event = edit(&mut next)?;
            state.frozen = true;
            (next, event, state.stored)
        };
        let saved = host.store.save(caller, &next, expected).await;
        let done = {
            let mut state = self.live.state.lock();
            state.frozen = false;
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
            Err(error) => Err(error.into()),
        }
    }
}

impl State {
    /// Takes on a record that the store now has, and tells everyone.
    fn adopt(&mut self, record: Record, event: Option<StreamResponse>, host: &Shared) {
        (self.stored, self.unsaved, self.record) = (record.seq, Vec::new(), record);
        if !self.record.running {
            self.turn = None;
        }
        let Some(event) = event else { return };
        self.feed.publish(self.record.seq, event, &host.limits);
        if self.record.task.status.state.is_settled() {
            for waiter in self.waiters.drain(..) {
                let _ = waiter.send(Ok(self.record.clone()));
            }
        }
    }
}
