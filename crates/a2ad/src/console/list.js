// The caller's tasks, a page at a time.
import { STATES, call } from './a2a.js'
import { badge, byId, make, report, stateName, time } from './dom.js'

/** @typedef {import('./a2a.js').Page} Page */

const PAGE = 25
/** The tokens of the pages up to the one shown. */
let trail = ['']
let next = ''
let latest = 0
/** @type {Map<string, {row: HTMLLIElement, anchor: HTMLAnchorElement, facts: HTMLElement, stamp: string}>} */
let rows = new Map()

/** @param {import('./a2a.js').Task} task */
function newRow({ id, contextId, history = [] }) {
  const parts = history.filter((message) => message.role === 'ROLE_USER').flatMap((message) => message.parts)
  const title = parts.map((part) => part.text?.trim() || part.filename).find(Boolean)?.slice(0, 200) ?? id
  const facts = make('span', { className: 'facts' })
  const anchor = make('a', { href: `#${new URLSearchParams({ context: contextId, task: id })}` }, make('span', { className: 'title' }, title), facts)
  anchor.dataset.context = contextId
  return { row: make('li', {}, anchor), anchor, facts, stamp: '' }
}

/** Marks the tasks of the conversation that is open. */
export function mark(/** @type {string} */ context) {
  byId('tasks').dataset.context = context
  for (const { anchor } of rows.values()) anchor.ariaCurrent = anchor.dataset.context === context ? 'true' : null
}

export async function refresh() {
  const turn = ++latest
  const query = { status: byId('state').value || undefined, contextId: byId('context').value.trim(), pageSize: PAGE, pageToken: trail.at(-1) }
  /** @type {Page} */
  let page = await call('ListTasks', { ...query, historyLength: 0 })
  // Messages can be large, so they are read only when a title is missing.
  if (page.tasks.some(({ id }) => !rows.has(id))) page = await call('ListTasks', { ...query, historyLength: 8 })
  if (turn !== latest) return

  const [list, focused] = [byId('tasks'), document.activeElement]
  rows = new Map(page.tasks.map((task) => [task.id, rows.get(task.id) ?? newRow(task)]))
  for (const { id, status } of page.tasks) {
    const [row, stamp] = [rows.get(id), `${status.state} ${status.timestamp}`]
    if (!row || row.stamp === stamp) continue
    row.stamp = stamp
    row.facts.replaceChildren(badge(status.state), time(status.timestamp))
  }
  // Rows are kept where they can be, and so is the keyboard's place.
  const wanted = [...rows.values()].map(({ row }) => row)
  if (wanted.length !== list.children.length || wanted.some((row, at) => row !== list.children[at])) {
    list.replaceChildren(...wanted)
    if (focused instanceof HTMLElement && list.contains(focused)) focused.focus()
  }
  mark(list.dataset.context ?? '')
  const first = (trail.length - 1) * PAGE
  next = page.nextPageToken
  byId('count').textContent = wanted.length ? `${first + 1}–${first + wanted.length} of ${page.totalSize}` : 'No tasks'
  byId('newer').disabled = trail.length === 1
  byId('older').disabled = !next
}

/** @param {string[]} to */
function turnTo(to) {
  trail = to
  next = ''
  refresh().then(() => byId('tasks').scrollTo(0, 0), report)
}

byId('state').append(...STATES.map((state) => make('option', { value: `TASK_STATE_${state}` }, stateName(state))))
byId('filters').oninput = () => turnTo([''])
byId('filters').onsubmit = (event) => event.preventDefault()
byId('newer').onclick = () => trail.length > 1 && turnTo(trail.slice(0, -1))
byId('older').onclick = () => next && turnTo([...trail, next])
