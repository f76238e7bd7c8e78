// The tasks of one context, kept up to date by streams while they run, and by polling otherwise.
import { Unreachable, call, newId, runs, stream, waits } from './a2a.js'
import { byId, make, report } from './dom.js'
import { Parts, releaseFiles } from './parts.js'
import { TaskView } from './task.js'

/**
 * @typedef {import('./a2a.js').Part} Part
 * @typedef {import('./a2a.js').Event} Event
 * @typedef {import('./a2a.js').Page} Page
 */

const PAGE = 20
/** A browser has six connections to a server, and polls and sends need some. */
const MOST_STREAMS = 2
const MOST_EVENTS = 1000

export class Conversation {
  /** @type {Map<string, TaskView>} */
  #tasks = new Map()
  #closed = new AbortController()
  /** @type {Event[]} */
  #events = []
  #earlier = ''
  /** Sends whose task is not known yet, which a poll must not add a second time. */
  #starting = 0
  #sent = Promise.resolve()
  #changed

  /**
   * @param {string} context Empty for a new conversation.
   * @param {() => void} changed Called when a task changes state.
   */
  constructor(context, changed) {
    this.context = context
    this.#changed = changed
    byId('conversation').replaceChildren()
    byId('events').replaceChildren()
    byId('earlier').hidden = true
  }

  close() {
    this.#closed.abort()
    releaseFiles()
  }

  /** The task that the next message answers, if any. */
  get waiting() {
    const waiting = [...this.#tasks.values()].filter((view) => waits(view.status))
    return waiting.sort((a, b) => (a.status.timestamp ?? '').localeCompare(b.status.timestamp ?? '')).at(-1)
  }

  /** Loads the latest tasks, or as many as it takes to reach the one named, and returns that one's element. */
  async open(/** @type {string} */ task) {
    do await this.loadEarlier()
    while (task && !this.#tasks.has(task) && this.#earlier && this.#tasks.size < 25 * PAGE)
    if (task && !this.#tasks.has(task)) this.#take({ task: await this.#call('GetTask', { id: task }) }, undefined, 'prepend')
    await this.refresh()
    return this.#tasks.get(task)?.element
  }

  async loadEarlier() {
    /** @type {Page} */
    const page = await this.#call('ListTasks', { contextId: this.context, pageSize: PAGE, pageToken: this.#earlier, includeArtifacts: true })
    for (const task of page.tasks) if (!this.#tasks.has(task.id)) this.#take({ task }, undefined, 'prepend')
    this.#earlier = page.nextPageToken
    byId('earlier').hidden = !this.#earlier
  }

  /** Catches up with what has happened outside the streams. */
  async refresh() {
    if (!this.context) return
    /** @param {import('./a2a.js').Task} task */
    const isNews = ({ id, status }) => {
      const known = this.#tasks.get(id)?.status
      return known?.timestamp !== status.timestamp || known?.state !== status.state
    }
    const listed = []
    for (let pageToken = ''; ; ) {
      /** @type {Page} */
      const page = await this.#call('ListTasks', { contextId: this.context, pageSize: PAGE, pageToken, historyLength: 0 })
      listed.push(...page.tasks)
      pageToken = page.nextPageToken
      if (!pageToken || !page.tasks.every(isNews)) break
    }
    // Those from before the earliest that is shown have a button of their own.
    const since = listed.findLastIndex(({ id }) => this.#tasks.has(id))
    for (const summary of (this.#earlier && since >= 0 ? listed.slice(0, since + 1) : listed).reverse()) {
      const busy = () => this.#starting || this.#tasks.get(summary.id)?.followed
      if (busy() || !(runs(summary.status) || isNews(summary))) continue
      const task = await this.#call('GetTask', { id: summary.id })
      if (!busy()) this.#take({ task })
    }
    for (const view of this.#tasks.values()) {
      if (view.followed || !runs(view.status)) continue
      // The next poll mends whatever goes wrong here.
      if (this.#streams < MOST_STREAMS) this.#follow(stream('SubscribeToTask', { id: view.id }, this.#closed.signal), view).catch(() => {})
    }
  }

  get #streams() {
    return [...this.#tasks.values()].filter((view) => view.followed).length
  }

  /** Settles once the server has taken the message, or refused it. */
  send(/** @type {Part[]} */ parts, /** @type {TaskView=} */ view = undefined) {
    // One at a time, since the first reply names the context.
    const sent = this.#sent.then(() => this.#send(parts, view ?? this.waiting))
    this.#sent = sent.catch(() => {})
    return sent
  }

  async #send(/** @type {Part[]} */ parts, /** @type {TaskView=} */ view) {
    const message = { messageId: newId(), role: 'ROLE_USER', parts, contextId: this.context, taskId: view?.id }
    this.#starting++
    try {
      // Leaving the conversation must not cut the send short, only its stream.
      const reading = new AbortController()
      const events = stream('SendStreamingMessage', { message }, reading.signal)
      /** @type {Event} */
      const first = (await events.next()).value
      if (this.#closed.signal.aborted) return reading.abort()
      this.#closed.signal.addEventListener('abort', () => reading.abort())
      this.context = first.task?.contextId ?? first.message?.contextId ?? ''
      if (first.message) {
        this.#log(first)
        const exchange = [new Parts('user').add(parts).element, new Parts('agent').add(first.message.parts).element]
        byId('conversation').append(make('article', {}, make('div', { className: 'timeline' }, ...exchange)))
        return this.#changed()
      }
      const [room, started] = [this.#streams <= MOST_STREAMS, this.#take(first, view)]
      if (room) this.#follow(events, started).catch((error) => error instanceof Unreachable || report(error))
      else await events.return(undefined)
    } finally {
      this.#starting--
    }
  }

  async #follow(/** @type {AsyncGenerator<Event>} */ events, /** @type {TaskView} */ view) {
    view.followed = true
    try {
      for await (const event of events) {
        // The reply to a cancel can overtake the stream, and has all of its output.
        if (runs(view.status)) this.#take(event, view)
        if (!runs(view.status)) break
      }
    } finally {
      view.followed = false
    }
  }

  /** @type {(event: Event, view?: TaskView, place?: 'append' | 'prepend') => TaskView} */
  #take = (event, view = this.#tasks.get(event.task?.id ?? ''), place = 'append') => {
    this.#closed.signal.throwIfAborted()
    const before = view?.status.state
    if (!view) {
      const id = event.task?.id ?? ''
      view = new TaskView(id, {
        cancel: () => this.#act(async () => this.#take({ task: await this.#call('CancelTask', { id }) })),
        reply: (parts) => this.#act(() => this.send(parts, view)),
      })
      this.#tasks.set(id, view)
      byId('conversation')[place](view.element)
    }
    this.#log(event)
    view.apply(event)
    if (view.status.state !== before) this.#changed()
    return view
  }

  /** A button goes away once it has worked, so the keyboard moves on to the box. */
  async #act(/** @type {() => Promise<unknown>} */ action) {
    report()
    await action().catch(report)
    byId('text').focus()
  }

  #call(/** @type {string} */ method, /** @type {object} */ params) {
    return call(method, params, this.#closed.signal)
  }

  #log(/** @type {Event} */ event) {
    if (this.#events.push(event) === 1) setTimeout(() => this.#showEvents(), 100)
  }

  #showEvents() {
    if (this.#closed.signal.aborted) return
    const list = byId('events')
    for (const event of this.#events.splice(0).slice(-MOST_EVENTS)) {
      const text = JSON.stringify(event)
      list.append(make('li', {}, text.length > 20_000 ? `${text.slice(0, 20_000)}…` : text))
    }
    while (list.children.length > MOST_EVENTS) list.firstChild?.remove()
  }
}
