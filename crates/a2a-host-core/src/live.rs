//! A task that is in use: the one copy in this process that its turn, its readers and requests share.
//!
//! `state` is what clients may see, and is locked briefly. The [`Gate`](crate::gate::Gate) is held across a write to the store. A state
//! change is worked out on a copy, stored, and only then put in `state`, so a failed write changes nothing.

use std::{pin::pin, sync::Arc};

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
};

pub(crate) struct Live {
    pub key: Key,
    pub host: Arc<Shared>,
    pub state: Mutex<State>,
    /// Lets one question be open at a time.
    pub questions: tokio::sync::Mutex<()>,
    pub gate: tokio::sync::Mutex<()>,
    /// Signalled after each attempt at a state change.
    pub changed: Notify,
}

pub(crate) struct State {
    pub record: Record,
    /// The record's number in the store, or 0 if it is not there or not yet loaded.
    pub stored: u64,
    /// Output that the store does not have.
    pub unsaved: Vec<Chunk>,
    /// A state change is on its way to the store, and output must wait for it.
    pub frozen: bool,
    /// A write was reported as failed, but may have happened.
    pub in_doubt: bool,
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

    /// Takes on a record that the store now has, and tells everyone.
    pub(crate) fn adopt(&mut self, record: Record, event: Option<StreamResponse>, host: &Shared) {
        if self.record.running && !record.running {
            event.iter().for_each(|event| host.meters.count_turn(event));
        }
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
            in_doubt: false,
            feed: Feed::default(),
            waiters: Vec::new(),
            turn: None,
            couriers: Vec::new(),
        };
        let (gate, questions) = Default::default();
        Self { key, host, state: Mutex::new(state), gate, questions, changed: Notify::new() }
    }

    /// Looks at the state, and holds its lock no longer than that.
    pub(crate) fn read<T>(&self, look: impl FnOnce(&State) -> T) -> T {
        look(&self.state.lock())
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

    /// Ends the turn without a word to the store.
    pub(crate) fn abandon_turn(&self) {
        self.state.lock().turn = None;
        self.changed.notify_waiters();
    }

    /// Forgets the task, which may be another replica's by now.
    pub(crate) fn disown(&self) {
        let mut state = self.state.lock();
        state.fail_listeners(&moved(&self.key.1));
        (state.record, state.stored, state.unsaved, state.turn) = (self.host.blank.clone(), 0, Vec::new(), None);
        self.changed.notify_waiters();
    }
}

pub(crate) fn moved(id: &str) -> Error {
    Error::new(ErrorKind::Unavailable, format!("Task {id} changed elsewhere; read it again"))
}

impl Drop for Live {
    fn drop(&mut self) {
        self.host.forget(&self.key);
    }
}
