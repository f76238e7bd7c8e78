// Builds the page from nodes and text. Nothing is ever parsed as HTML, and the page's policy would refuse it.

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @param {...(Node | string)} children
 */
export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties)
  element.append(...children)
  return element
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLInputElement & HTMLDialogElement} */ (document.getElementById(id))

/** @type {(label: Node | string, ...content: (Node | string)[]) => HTMLDetailsElement} */
export const fold = (label, ...content) => make('details', {}, make('summary', {}, label), ...content)

/** @param {unknown} value */
export const json = (value) => make('pre', { tabIndex: 0 }, JSON.stringify(value, null, 2))

/**
 * A link, if the address is one that cannot run anything.
 * @param {string} address
 * @param {...(Node | string)} label
 */
export function link(address, ...label) {
  if (!/^(https?:\/\/|mailto:)/i.test(address)) return make('span', { title: address }, ...label)
  return make('a', { href: address, title: address, target: '_blank', rel: 'noopener noreferrer' }, ...label)
}

/** @param {string} state */
export const stateName = (state) => state.replace('TASK_STATE_', '').toLowerCase().replace('_', '-')

/** @param {string} state */
export const badge = (state) => make('span', { className: `state ${stateName(state)}` }, stateName(state))

/** @param {string} [timestamp] */
export function time(timestamp) {
  const date = new Date(timestamp ?? 0)
  const today = date.toDateString() === new Date().toDateString()
  const text = date.toLocaleString(undefined, { dateStyle: today ? undefined : 'short', timeStyle: 'short' })
  return make('time', { dateTime: timestamp, title: timestamp }, timestamp ? text : '')
}

/** @param {unknown} [problem] What went wrong, or nothing once it is right again. */
export function report(problem) {
  if (problem instanceof DOMException && problem.name === 'AbortError') return
  byId('problem').hidden = !problem
  byId('problem').textContent = problem instanceof Error ? problem.message : String(problem ?? '')
}
