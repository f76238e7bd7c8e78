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
    const last = [...this.#tasks.values()].find((view) => view.element === byId('conversation').lastChild)
    return last && waits(last.status) ? last : undefined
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
    /** @type {Page} */
    const page = await this.#call('ListTasks', { contextId: this.context, pageSize: PAGE, historyLength: 0 })
    for (const { id, status } of page.tasks.reverse()) {
      const known = () => this.#tasks.get(id)
      const busy = () => this.#starting || known()?.followed
      if (!busy() && (runs(status) || known()?.status.timestamp !== status.timestamp || known()?.status.state !== status.state)) {
        const task = await this.#call('GetTask', { id })
        if (!busy()) this.#take({ task })
      }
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
  async send(/** @type {Part[]} */ parts, view = this.waiting) {
    const message = { messageId: newId(), role: 'ROLE_USER', parts, contextId: this.context, taskId: view?.id }
    this.#starting++
    try {
      const events = stream('SendStreamingMessage', { message }, this.#closed.signal)
      /** @type {Event} */
      const first = (await events.next()).value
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
        this.#take(event, view)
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
