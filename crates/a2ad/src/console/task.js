// One task, as a timeline of messages, activity and output.
import { runs, waits } from './a2a.js'
import { badge, fold, make, time } from './dom.js'
import { Parts } from './parts.js'

/**
 * @typedef {import('./a2a.js').Part} Part
 * @typedef {import('./a2a.js').Message} Message
 * @typedef {import('./a2a.js').Task} Task
 * @typedef {{cancel: () => Promise<void>, reply: (parts: Part[]) => Promise<void>}} Actions
 * @typedef {{text: string, others: string[], pieces: Parts[]}} Shown What is shown of a message or an artifact.
 */

/** @param {Part[]} parts */
const textOf = (parts) => parts.map((part) => part.text ?? '').join('')
/** @param {Part[]} parts */
const othersOf = (parts) => parts.filter((part) => part.text === undefined)
/** @param {Message} [message] */
const approvalIn = (message) => message?.parts.find((part) => part.data?.requestId && part.data.toolName)?.data

export class TaskView {
  /** @type {import('./a2a.js').Status} */
  status = { state: 'TASK_STATE_SUBMITTED' }
  /** Whether a stream is bringing its events. */
  followed = false
  #timeline = make('div', { className: 'timeline' })
  #buttons = make('div')
  #facts = make('div')
  element = make('article', {}, this.#timeline, make('footer', {}, this.#buttons, this.#facts))
  /** What the buttons are for. They stay while that does, and so keep the keyboard's focus. */
  #offer = ''
  /** @type {Map<string, Shown>} */
  #shown = new Map()
  /** @type {Map<string, HTMLDetailsElement>} */
  #tools = new Map()
  /** @type {HTMLElement | undefined} */
  #thought
  /** @type {Record<string, number> | undefined} */
  #usage
  #actions

  /**
   * @param {string} id
   * @param {Actions} actions
   */
  constructor(id, actions) {
    this.id = id
    this.#actions = actions
  }

  /** @param {import('./a2a.js').Event} event */
  apply({ task, message, statusUpdate, artifactUpdate }) {
    if (task) this.#snapshot(task)
    if (message) this.#message(message)
    if (artifactUpdate) this.#artifact(artifactUpdate.artifact, artifactUpdate.append)
    if (!statusUpdate) return
    const { status, metadata } = statusUpdate
    if (status.message && runs(status)) this.#activity((metadata?.activity ?? metadata?.dshAgent)?.kind, status.message)
    if (status.state !== this.status.state || !runs(status)) this.#settle(status, metadata)
  }

  /** Adds what is new in a task. What was seen live stays, since reasoning and tool calls are not stored. */
  #snapshot(/** @type {Task} */ { history = [], artifacts = [], status, metadata }) {
    const answered = history.findLastIndex((message) => message.role === 'ROLE_USER') + 1
    for (const message of history.slice(0, answered)) this.#message(message)
    for (const artifact of artifacts) this.#artifact(artifact, false)
    for (const message of history.slice(answered)) this.#message(message)
    this.#settle(status, metadata)
  }

  #artifact(/** @type {import('./a2a.js').Artifact} */ { artifactId, parts }, /** @type {boolean=} */ append) {
    if (append) this.#add(`artifact ${artifactId}`, 'agent', parts)
    else this.#set(`artifact ${artifactId}`, 'agent', parts)
  }

  #message(/** @type {Message} */ message, className = message.role === 'ROLE_USER' ? 'user' : 'agent') {
    const [key, approval, outcome] = [`${message.role} ${message.messageId}`, approvalIn(message), message.parts[0]?.data?.outcome]
    if (approval && message.role !== 'ROLE_USER') {
      // As plain text: Markdown could hide part of what is to be approved.
      const reason = approval.reason ? [{ text: `Reason: ${approval.reason}` }] : []
      this.#set(key, 'user approval', [{ text: textOf(message.parts).replace(/ Reply yes or no\.$/, '') }, ...reason])
    } else if (className === 'user' && ['allowed-once', 'rejected'].includes(outcome)) {
      this.#set(key, className, [{ text: outcome === 'rejected' ? 'Rejected' : 'Approved' }])
    } else this.#set(key, className, message.parts)
  }

  /** Takes the whole content, of which some may be shown. */
  #set(/** @type {string} */ key, /** @type {string} */ className, /** @type {Part[]} */ parts) {
    const [shown, text, others] = [this.#shown.get(key), textOf(parts), othersOf(parts)]
    if (shown && text.startsWith(shown.text) && shown.others.every((part, at) => part === JSON.stringify(others[at]))) {
      return this.#add(key, className, [{ text: text.slice(shown.text.length) }, ...others.slice(shown.others.length)])
    }
    for (const piece of shown?.pieces ?? []) piece.element.remove()
    this.#shown.delete(key)
    this.#add(key, className, parts)
  }

  #add(/** @type {string} */ key, /** @type {string} */ className, /** @type {Part[]} */ parts) {
    const news = parts.filter((part) => part.text !== '')
    if (!news.length) return
    const shown = this.#shown.get(key) ?? { text: '', others: [], pieces: [] }
    this.#shown.set(key, shown)
    // An answer that goes on after a tool call goes on below it.
    if (shown.pieces.at(-1)?.element !== this.#timeline.lastChild) {
      shown.pieces.push(new Parts(className))
      this.#timeline.append(shown.pieces[shown.pieces.length - 1].element)
    }
    shown.pieces.at(-1)?.add(news)
    shown.text += textOf(news)
    for (const part of othersOf(news)) shown.others.push(JSON.stringify(part))
  }

  #activity(/** @type {string | undefined} */ kind, /** @type {Message} */ { messageId, role, parts }) {
    const data = parts[0]?.data
    if (kind === 'text-content') return this.#add(`${role} ${messageId}`, 'agent', parts)
    if (kind === 'thought') {
      if (this.#thought?.parentNode !== this.#timeline.lastChild) {
        this.#timeline.append(fold('Reasoning', (this.#thought = make('p'))))
      }
      this.#thought?.append(textOf(parts))
    } else if (kind === 'tool-call' && data) {
      const label = make('span', {}, make('b', {}, data.name), ' ', make('code', {}, String(data.arguments).slice(0, 200)))
      this.#tools.set(data.callId, this.#timeline.appendChild(fold(label, make('pre', { tabIndex: 0 }, data.arguments))))
    } else if (kind === 'tool-result' && data) {
      const call = this.#tools.get(data.callId) ?? this.#timeline.appendChild(fold(make('b', {}, data.name)))
      call.classList.toggle('error', !!data.isError)
      call.append(make('pre', { tabIndex: 0 }, data.result))
    } else if (kind === 'plan' && Array.isArray(data?.entries)) {
      /** @param {{status?: string, content?: string}} step */
      const line = (step) => `${step.status === 'completed' ? '✓' : '·'} ${step.content}`
      this.#timeline.append(fold('Plan', make('p', {}, data.entries.map(line).join('\n'))))
    } else {
      // Only the latest progress matters.
      if (this.#timeline.lastElementChild?.matches('.progress')) this.#timeline.lastElementChild.remove()
      this.#timeline.append(new Parts('progress').add(parts).element)
    }
  }

  #settle(/** @type {import('./a2a.js').Status} */ status, /** @type {import('./a2a.js').Metadata=} */ metadata) {
    this.status = status
    this.#usage = metadata?.usage ?? this.#usage
    const [open, approval] = [runs(status) || waits(status), waits(status) && approvalIn(status.message)]
    if (status.message && !runs(status)) {
      this.#message(status.message, open || status.state.endsWith('COMPLETED') ? 'agent' : 'agent error')
    }
    const usage = this.#usage ? `${this.#usage.inputTokens ?? 0} tokens in, ${this.#usage.outputTokens ?? 0} out` : ''
    const id = make('code', { title: 'The task’s id' }, this.id)
    this.#facts.replaceChildren(badge(status.state), time(status.timestamp), make('span', {}, usage), id)
    const offer = approval ? `approval ${approval.requestId}` : `open ${open}`
    if (offer === this.#offer) return
    this.#offer = offer
    /** @type {(label: string, className: string, act: () => Promise<void>) => HTMLButtonElement} */
    const button = (label, className, act) => {
      const element = make('button', { className }, label)
      element.onclick = async () => {
        element.disabled = true
        await act()
        element.disabled = false
      }
      return element
    }
    /** @param {string} outcome */
    const answer = (outcome) => () => this.#actions.reply([{ data: { requestId: approval.requestId, outcome } }])
    this.#buttons.replaceChildren(
      ...(approval ? [button('Approve', 'primary', answer('allowed-once')), button('Reject', '', answer('rejected'))] : []),
      ...(open ? [button('Cancel', '', this.#actions.cancel)] : []),
    )
  }
}
