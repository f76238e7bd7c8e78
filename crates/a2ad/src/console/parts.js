// Shows the parts of a message or an artifact.
import { fold, json, link, make } from './dom.js'
import { Markdown } from './markdown.js'

/** @typedef {import('./a2a.js').Part} Part */

/** @type {string[]} */
const held = []

/** Frees the files that were shown. */
export function releaseFiles() {
  for (const url of held.splice(0)) URL.revokeObjectURL(url)
}

/** @param {Part} part */
function file({ raw = '', filename, mediaType = '' }) {
  const binary = atob(raw)
  const bytes = new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at))
  // Only a plain picture keeps its type. HTML or SVG opened from here would have the console's origin.
  const picture = /^image\/(png|jpeg|gif|webp|avif)$/i.test(mediaType)
  const url = URL.createObjectURL(new Blob([bytes], { type: picture ? mediaType : 'application/octet-stream' }))
  held.push(url)
  const name = filename || 'file'
  const size = bytes.length < 10_000 ? `${bytes.length} B` : `${Math.round(bytes.length / 1000)} kB`
  const save = make('a', { href: url, download: name, ariaLabel: `Save ${name}` }, 'Save')
  const element = make('div', { className: 'file' }, make('b', {}, name), make('small', {}, `${mediaType} ${size}`), save)
  const start = bytes.subarray(0, 200_000)
  if (picture) element.append(make('div', {}, make('img', { src: url, alt: name })))
  else if (!start.includes(0)) {
    const text = new TextDecoder().decode(start) + (start.length < bytes.length ? '\n…' : '')
    element.append(fold('View', make('pre', { tabIndex: 0 }, text)))
  }
  return element
}

/** Parts that grow. An agent's text is Markdown, and a user's is shown as it was typed. */
export class Parts {
  /** @type {Markdown | undefined} */
  #text

  /** @param {string} className */
  constructor(className) {
    this.element = make('div', { className })
  }

  /** @param {Part[]} parts */
  add(parts) {
    for (const part of parts) {
      if (part.text === undefined) {
        this.#text = undefined
        if (part.url !== undefined) this.element.append(make('p', {}, link(part.url, part.filename || part.url)))
        else this.element.append(part.raw === undefined ? json(part.data) : file(part))
      } else if (this.element.classList.contains('user')) {
        const text = make('p', {}, part.text)
        // An approval is never folded.
        this.element.append(part.text.length > 2000 && this.element.className === 'user' ? fold(part.text.slice(0, 200), text) : text)
      } else {
        if (!this.#text) this.element.append((this.#text = new Markdown()).element)
        this.#text.append(part.text)
      }
    }
    return this
  }
}
