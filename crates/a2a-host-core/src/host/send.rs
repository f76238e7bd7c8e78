//! Sending: a message starts a task, continues one, answers a question, or repeats an earlier send.

use std::sync::Arc;

use a2a_host_types::{
    Error, ErrorKind, Str, Timestamp, is_uuid, new_id,
    v1::{Message, SendMessageRequest, SendMessageResponse},
};
use sha2::{Digest, Sha256};
use tokio::sync::oneshot;
use tracing::Instrument;

use super::{ATTEMPTS, Shared, contended, shared::stopping, validate, view};
use crate::{
    Call, Caller, Event, Subscription, Turn, detach,
    driver::{Admission, drive},
    feed::Until,
    gate::Gate,
    lifecycle::{Command, Record, weigh_message},
    live::{Live, State, TurnState},
    push::{self, Webhook},
    replica::Detour,
    turn::Request,
};

impl Shared {
    pub(crate) fn start_command(&self) -> Command {
        Command::Work(self.profile.wording.started.clone())
    }

    pub(super) async fn send(
        self: &Arc<Self>,
        call: &Call,
        request: SendMessageRequest,
    ) -> Result<SendMessageResponse, Detour> {
        let mode = if request.configuration.return_immediately { Mode::Immediate } else { Mode::Blocking };
        let send = Send::new(self, call, request, mode)?;
        let history = send.history;
        let Listener::Record(record) = detach::finish(send.run()).await? else { unreachable!("only streams stream") };
        Ok(response(record.await.map_err(|_| stopping())??, history))
    }

    pub(super) async fn stream(
        self: &Arc<Self>,
        call: &Call,
        request: SendMessageRequest,
    ) -> Result<Subscription, Detour> {
        let send = Send::new(self, call, request, Mode::Stream)?;
        let history = send.history;
        match detach::finish(send.run()).await? {
            Listener::Stream(subscription) => Ok(subscription),
            Listener::Record(record) => {
                let record = record.await.map_err(|_| stopping())??;
                Ok(Subscription::of(Event::new(record.seq, response(record, history).into())))
            }
        }
    }
}

fn response(record: Record, history: Option<usize>) -> SendMessageResponse {
    match &record.task.status.message {
        Some(message) if record.direct => SendMessageResponse::Message(message.clone()),
        _ => SendMessageResponse::Task(view(record.task, history, true)),
    }
}

/// A UUID that starts with the time, so that new contexts are neighbours in a store's index and share its pages.
fn context_id(now: Timestamp) -> Str {
    // The last ten bytes, whose fixed bits are where this version has its own.
    let [_, _, _, _, _, _, random @ ..] = uuid::Uuid::new_v4().into_bytes();
    id(uuid::Builder::from_unix_timestamp_millis(now.as_micros() as u64 / 1000, &random))
}

fn id(uuid: uuid::Builder) -> Str {
    Str::from(&*uuid.as_uuid().hyphenated().encode_lower(&mut [0; 36]))
}

#[derive(Clone, Copy, PartialEq)]
enum Mode {
    Blocking,
    Immediate,
    Stream,
}

/// How the sender hears of the task.
enum Listener {
    Record(oneshot::Receiver<Result<Record, Error>>),
    Stream(Subscription),
}

struct Send {
    host: Arc<Shared>,
    caller: Caller,
    message: Message,
    request: Request,
    webhook: Option<Box<Webhook>>,
    mode: Mode,
    history: Option<usize>,
    /// Whether the message's id is a UUID. Other ids, such as `1`, are reused by hand and never mark a retry.
    unique: bool,
    needs_task: bool,
}

impl Send {
    fn new(host: &Arc<Shared>, call: &Call, request: SendMessageRequest, mode: Mode) -> Result<Self, Error> {
        let SendMessageRequest { message, tenant, configuration, metadata } = request;
        host.check_message(&message)?;
        host.check_extensions(call)?;
        let webhook = configuration
            .task_push_notification_config
            .map(|config| host.webhook(call, *config, "configuration.taskPushNotificationConfig.").map(Box::new));
        Ok(Self {
            host: host.clone(),
            caller: host.caller(call, &tenant)?,
            history: validate::history_length("configuration.historyLength", configuration.history_length)?,
            unique: is_uuid(&message.message_id),
            needs_task: call.needs_task,
            request: Request {
                metadata,
                output_modes: configuration.accepted_output_modes,
                extensions: call.extensions.clone(),
                workspace: None,
                traceparent: call.traceparent.clone(),
            },
            webhook: webhook.transpose()?,
            message,
            mode,
        })
    }

    async fn run(self) -> Result<Listener, Detour> {
        for attempt in 0..ATTEMPTS {
            let continues = !self.message.task_id.is_empty();
            let id = if continues { self.message.task_id.clone() } else { self.task_id(attempt) };
            let live = self.host.live((self.caller.clone(), id));
            let gate = live.gate().await;
            let sent = if continues { self.continue_task(&gate).await? } else { self.start_task(&gate).await? };
            drop(gate);
            if let Some((listener, turn)) = sent {
                return Ok(self.launch(&live, listener, turn));
            }
        }
        Err(contended().into())
    }

    /// A retry derives the id that the first try did, and so finds its task with no index. If that task turns out to
    /// hold other content, the next attempt derives another id.
    fn task_id(&self, attempt: usize) -> Str {
        if !self.unique || attempt >= ATTEMPTS - 1 {
            return new_id();
        }
        let mut hash = Sha256::new_with_prefix([attempt as u8]);
        for field in [&self.caller.tenant, &self.caller.name, &self.message.context_id, &self.message.message_id] {
            hash.update((field.len() as u32).to_be_bytes());
            hash.update(field.as_bytes());
        }
        let bytes = hash.finalize()[..16].try_into().expect("SHA-256 has 32 bytes");
        id(uuid::Builder::from_random_bytes(bytes))
    }

    fn repeats(&self, earlier: &Message) -> bool {
        let sent = &self.message;
        self.unique
            && earlier.message_id == sent.message_id
            && (&earlier.parts, &earlier.metadata) == (&sent.parts, &sent.metadata)
            && (&earlier.extensions, &earlier.reference_task_ids) == (&sent.extensions, &sent.reference_task_ids)
    }

    async fn start_task(&self, gate: &Gate<'_>) -> Result<Option<Sent>, Detour> {
        // Most sends are not retries, so create first and read only if that fails.
        if gate.live.state.lock().stored == 0 {
            match self.create(gate).await {
                Ok(Some(sent)) => return Ok(Some(sent)),
                Ok(None) => {}
                // A retry is no new work, so what refuses a new task must not refuse it.
                Err(Detour::Refused(_)) if self.unique && gate.load().await? => {}
                Err(detour) => return Err(detour),
            }
        }
        gate.load().await?;
        let mut state = gate.live.state.lock();
        let retry = state.stored > 0 && state.record.task.history.first().is_some_and(|first| self.repeats(first));
        Ok(retry.then(|| (self.listen(gate.live, &mut state), None)))
    }

    async fn create(&self, gate: &Gate<'_>) -> Result<Option<Sent>, Detour> {
        let (live, given, now) = (gate.live, &self.message.context_id, self.host.now());
        let context = (self.caller.clone(), if given.is_empty() { context_id(now) } else { given.clone() });
        if !given.is_empty()
            && let Some(task) = self.host.lanes.asking(&context)
        {
            let why =
                format!("Task {task} of this context waits for an answer; send it with that taskId, or cancel it");
            return Err(Error::new(ErrorKind::UnsupportedOperation, why).into());
        }
        if self.host.is_stopping() && self.host.release(&context).await? {
            return Err(Detour::Released);
        }
        let admission = self.host.admit(context.clone())?;
        // A context of an agent without state has a home only if a question was asked in it.
        if self.host.peers.is_some() && (self.host.profile.per_context || !given.is_empty()) {
            Box::pin(self.host.claim(&context, self.host.profile.per_context)).await?;
        }
        let mut submitted = Record::new(live.key.1.clone(), context.1, self.message.clone(), now);
        submitted.home = self.host.replica();
        self.host.check_size(&submitted, 0)?;
        // `submitted` and `working` go to the store in one write, but the sender sees both.
        let shown = (self.mode != Mode::Blocking).then(|| submitted.clone());
        let mut working = None;
        let edit = |record: &mut Record| {
            *record = submitted;
            self.register(record)?;
            if !admission.is_queued() {
                working = Some(record.step(self.host.start_command(), record.changed)?);
            }
            Ok(None)
        };
        let Some(()) = gate.save(edit, |_| ()).await? else { return Ok(None) };
        let mut state = live.state.lock();
        let turn = self.begin(live, &mut state, self.needs_task);
        let listener = self.listen_from(live, &mut state, shown);
        if let Some(event) = working {
            let seq = state.record.seq;
            state.feed.publish(seq, event, &self.host.limits);
        }
        Ok(Some((listener, Some((turn, admission)))))
    }

    async fn continue_task(&self, gate: &Gate<'_>) -> Result<Option<Sent>, Detour> {
        gate.find().await?;
        let (live, command) = (gate.live, Command::Receive(self.message.clone()));
        let admission = {
            let mut state = live.state.lock();
            let (task, given) = (&state.record.task, &self.message.context_id);
            if !given.is_empty() && *given != task.context_id {
                return Err(Error::invalid("message.contextId", "is not the context of the task").into());
            }
            if task.history.iter().rev().any(|earlier| self.repeats(earlier)) {
                return Ok(Some((self.listen(live, &mut state), None)));
            }
            state.record.permits(&command)?;
            if task.history.len() >= self.host.limits.history {
                let why = format!("The task has its limit of {} messages; start another", self.host.limits.history);
                return Err(Error::new(ErrorKind::TooLarge, why).into());
            }
            self.host.check_size(&state.record, weigh_message(&self.message))?;
            // The answer to a question joins the turn that asked it.
            state.turn.is_none().then(|| self.host.admit((self.caller.clone(), task.context_id.clone()))).transpose()?
        };
        let received = |state: &mut State| {
            let listener = self.listen(live, state);
            if let Some((asker, reply)) = state.close_question(&self.host).zip(state.record.task.history.last()) {
                let _ = asker.send(reply.clone());
            }
            (listener, admission.map(|admission| (self.begin(live, state, true), admission)))
        };
        let now = self.host.now();
        Ok(gate
            .save(|record| self.register(record).and_then(|()| record.step(command, now)).map(Some), received)
            .await?)
    }

    fn register(&self, record: &mut Record) -> Result<(), Error> {
        self.webhook.iter().try_for_each(|webhook| record.add_webhook((**webhook).clone(), &self.host.limits).map(drop))
    }

    fn begin(&self, live: &Arc<Live>, state: &mut State, shown: bool) -> Turn {
        let id = state.record.seq;
        state.turn = Some(TurnState { id, shown, ..TurnState::default() });
        Turn { live: live.clone(), id, task: state.record.task.clone(), request: self.request.clone() }
    }

    fn listen(&self, live: &Arc<Live>, state: &mut State) -> Listener {
        let shown = self.mode != Mode::Blocking && state.show();
        let first = (shown || state.record.task.status.state.is_settled()).then(|| state.record.clone());
        self.listen_from(live, state, first)
    }

    /// Listens to the task, starting with `first`, or with the task as it next settles.
    fn listen_from(&self, live: &Arc<Live>, state: &mut State, first: Option<Record>) -> Listener {
        let (sender, receiver) = oneshot::channel();
        match first {
            Some(first) if self.mode == Mode::Stream && !first.direct => {
                let task = view(first.task.clone(), self.history, true);
                return Listener::Stream(state.feed.subscribe(live, &first, task, Until::Settled));
            }
            Some(first) => drop(sender.send(Ok(first))),
            None => state.waiters.push(sender),
        }
        Listener::Record(receiver)
    }

    /// Runs the agent until it first waits. A direct message by then replaces the task that the sender would be shown.
    fn launch(&self, live: &Arc<Live>, listener: Listener, turn: Option<(Turn, Admission)>) -> Listener {
        let Some((mut turn, admission)) = turn else { return listener };
        // With no parent, since the turn outlives its request. The tracer links the two.
        let (task, context) = (&*turn.task.id, &*turn.task.context_id);
        let span = tracing::info_span!(parent: None, "turn", task, context, caller = &*self.caller.name);
        turn.request.traceparent = self.host.trace(&span, turn.request.traceparent.as_ref());
        let _ = detach::start(drive(turn, admission).instrument(span));
        if self.webhook.is_some() {
            push::dispatch(live, &mut live.state.lock());
        }
        if self.mode == Mode::Blocking || live.state.lock().show() {
            return listener;
        }
        drop(listener);
        self.listen(live, &mut live.state.lock())
    }
}

/// What a send comes to: a way to hear of the task, and the turn to run if there is a new one.
type Sent = (Listener, Option<(Turn, Admission)>);
