// The Markdown that agents write, as nodes: headings, lists, quotes, code, tables, emphasis and links. HTML stays text,
// and an image is a link, since loading it would tell another server what was read.
import { link, make } from './dom.js'

/** Deeper nesting shows as text. */
const DEEPEST = 12
const FENCE = /^ {0,3}(`{3,}|~{3,})[^`]*$/
const HEADING = /^(#{1,6}) (.*)/
const RULE = /^ {0,3}([-*_])(?: *\1){2,50} *$/
const ITEM = /^( {0,3})([-*+]|\d{1,9}[.)]) /
const QUOTE = /^ {0,3}> ?/
// Each span has a bound, so that text full of unclosed marks takes linear time.
const INLINE = new RegExp(
  [
    /\\(?<escaped>[!-/:-@[-`{-~])/,
    /(?<ticks>`{1,3})(?<code>[^`].{0,1000}?)\k<ticks>/,
    /!?\[(?<label>[^[\]\n]{0,500})\]\((?<address>(?:[^\s()]|\([^\s()]{0,200}\)){1,2000})\)/,
    /(?<bare>https?:\/\/[^\s<>]{0,2000}[^\s<>.,:;!?'")\]*_])/,
    /(?<![\w*])(?<mark>\*{1,3}|_{1,2}|~~)(?<marked>[^\s*_].{0,1000}?)(?<!\s)\k<mark>(?![\w*])/,
  ]
    .map((pattern) => pattern.source)
    .join('|'),
  'g',
)

/** @type {(text: string, depth: number) => Node} */
function inline(text, depth) {
  const nodes = new DocumentFragment()
  let from = 0
  for (const match of depth < DEEPEST ? text.matchAll(INLINE) : []) {
    const { escaped, code, label, address, bare, mark, marked } = match.groups ?? {}
    nodes.append(text.slice(from, match.index))
    from = match.index + match[0].length
    if (escaped) nodes.append(escaped)
    else if (code) nodes.append(make('code', {}, code))
    else if (address || bare) nodes.append(link(address || bare, label ? inline(label, depth + 1) : address || bare))
    else {
      const inner = inline(marked, depth + 1)
      const tag = mark === '~~' ? 'del' : mark.length === 1 ? 'em' : 'strong'
      nodes.append(make(tag, {}, mark.length === 3 ? make('em', {}, inner) : inner))
    }
  }
  nodes.append(text.slice(from))
  return nodes
}

/** @param {string} line */
const cells = (line) => line.trim().replace(/^\||\|$/g, '').split(/(?<!\\)\|/).map((cell) => cell.trim())
/** @type {(lines: string[], at: number) => boolean} */
const startsTable = (lines, at) =>
  lines[at].includes('|') && !!lines[at + 1]?.includes('|') && cells(lines[at + 1]).every((cell) => /^:?-+:?$/.test(cell))
/** @type {(lines: string[], at: number) => boolean} */
const startsBlock = (lines, at) => [FENCE, HEADING, RULE, ITEM, QUOTE].some((start) => start.test(lines[at])) || startsTable(lines, at)

/** @type {(lines: string[], from: number, belongs: (line: string, at: number) => unknown) => number} */
function past(lines, from, belongs) {
  while (from < lines.length && belongs(lines[from], from)) from++
  return from
}

/** @type {(lines: string[], at: number, depth: number) => [Element, number]} */
function list(lines, at, depth) {
  const ordered = /\d/.test(lines[at].trim()[0])
  const element = ordered ? make('ol', { start: parseInt(lines[at], 10) }) : make('ul')
  for (let item; (item = ITEM.exec(lines[at] ?? '')) && /\d/.test(item[2]) === ordered; ) {
    const indent = item[1].length + 2
    const end = past(lines, at + 1, (line) => !line.trim() || line.search(/\S/) >= indent)
    const unindent = new RegExp(`^ {0,${item[0].length}}`)
    const inner = [lines[at].slice(item[0].length), ...lines.slice(at + 1, end).map((line) => line.replace(unindent, ''))]
    element.append(make('li', {}, blocks(inner, depth + 1)))
    at = end
  }
  return [element, at]
}

/**
 * The block that starts at a line, and the line after it.
 * @type {(lines: string[], at: number, depth: number) => [Element, number]}
 */
function block(lines, at, depth) {
  const [line, fence, heading] = [lines[at], FENCE.exec(lines[at]), HEADING.exec(lines[at])]
  if (fence) {
    const end = past(lines, at + 1, (other) => !(other.trim().startsWith(fence[1]) && /^[`~]+$/.test(other.trim())))
    return [make('pre', { tabIndex: 0 }, lines.slice(at + 1, end).join('\n')), end + 1]
  }
  // The page's own headings rank above an answer's.
  if (heading) return [make(heading[1].length < 3 ? 'h3' : 'h4', {}, inline(heading[2], depth)), at + 1]
  if (RULE.test(line)) return [make('hr'), at + 1]
  if (depth < DEEPEST && ITEM.test(line)) return list(lines, at, depth)
  if (depth < DEEPEST && QUOTE.test(line)) {
    const end = past(lines, at, (other) => QUOTE.test(other))
    return [make('blockquote', {}, blocks(lines.slice(at, end).map((other) => other.replace(QUOTE, '')), depth + 1)), end]
  }
  if (startsTable(lines, at)) {
    const [table, end] = [make('table', { tabIndex: 0 }), past(lines, at + 2, (other) => other.includes('|'))]
    for (const [index, source] of [line, ...lines.slice(at + 2, end)].entries()) {
      const row = table.appendChild(make('tr'))
      for (const cell of cells(source)) row.append(make(index ? 'td' : 'th', {}, inline(cell, depth)))
    }
    return [table, end]
  }
  const end = past(lines, at + 1, (other, index) => other.trim() && !startsBlock(lines, index))
  return [make('p', {}, inline(lines.slice(at, end).join('\n'), depth)), end]
}

/** @type {(lines: string[], depth: number, starts?: number[]) => DocumentFragment} */
function blocks(lines, depth, starts = []) {
  const nodes = new DocumentFragment()
  for (let at = 0; (at = past(lines, at, (line) => !line.trim())) < lines.length; ) {
    const [element, end] = block(lines, at, depth)
    starts.push(at)
    nodes.append(element)
    at = end
  }
  return nodes
}

/** Text that grows. Only its last two blocks are built again, since more text cannot change the ones before. */
export class Markdown {
  element = make('div', { className: 'markdown' })
  #open = ''
  #openBlocks = 0
  #waiting = false

  /** @param {string} text */
  append(text) {
    this.#open += text
    if (this.#waiting) return
    this.#waiting = true
    // A very long block is built less often, so that the page stays responsive.
    if (this.#openBlocks) setTimeout(() => this.#build(), 16 + this.#open.length / 1000)
    else queueMicrotask(() => this.#build())
  }

  #build() {
    const lines = this.#open.split(/\r?\n/)
    /** @type {number[]} */
    const starts = []
    for (let count = this.#openBlocks; count > 0; count--) this.element.lastChild?.remove()
    this.element.append(blocks(lines, 0, starts))
    this.#openBlocks = Math.min(starts.length, 2)
    this.#open = lines.slice(starts.at(-2) ?? 0).join('\n')
    this.#waiting = false
  }
}
