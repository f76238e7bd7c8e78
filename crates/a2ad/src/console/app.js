// Wires the page: the address, the box, the dialogs and the polling.
import { Unreachable, card, session } from './a2a.js'
import { showCard } from './card.js'
import { Conversation } from './conversation.js'
import { byId, make, report } from './dom.js'
import * as list from './list.js'

const POLL_MS = 1500
let conversation = new Conversation('', changed)
/** @type {File[]} */
let attached = []
/** Whether the reader is at the end, and so is kept there. */
let pinned = true
let listSoon = 0

function changed() {
  const { context, waiting } = conversation
  byId('text').placeholder = waiting ? 'Reply' : 'Message'
  byId('welcome').hidden = byId('conversation').hasChildNodes()
  if (context && !location.hash) history.replaceState(null, '', `#${new URLSearchParams({ context })}`)
  list.mark(context)
  clearTimeout(listSoon)
  listSoon = setTimeout(() => list.refresh().catch(() => {}), 50)
}

async function navigate() {
  const place = new URLSearchParams(location.hash.slice(1))
  // At phone width the list and the conversation take turns.
  if (document.body.classList.toggle('listing', place.has('tasks'))) return
  conversation.close()
  conversation = new Conversation(place.get('context') ?? '', changed)
  pinned = true
  report()
  changed()
  if (!conversation.context) return byId('text').focus()
  byId('welcome').hidden = true
  const named = await conversation.open(place.get('task') ?? '')
  changed()
  if (named?.nextSibling) {
    pinned = false
    named.scrollIntoView()
  }
}

/** @type {Promise<void> | undefined} */
let signingIn
session.signIn = () =>
  (signingIn ??= new Promise((resolve) => {
    if (session.token) byId('sign-in-note').textContent = 'That token was refused.'
    byId('sign-in').showModal()
    byId('sign-in').onclose = () => signingIn && byId('sign-in').showModal()
    byId('sign-in-form').onsubmit = (event) => {
      event.preventDefault()
      sessionStorage.setItem('token', (session.token = byId('token').value.trim()))
      byId('token').value = ''
      byId('sign-out').hidden = false
      signingIn = undefined
      byId('sign-in').close()
      resolve()
    }
  }))
byId('sign-out').hidden = !session.token
byId('sign-out').onclick = () => {
  sessionStorage.removeItem('token')
  location.replace(location.pathname)
}

/** @param {File[]} files */
function attach(files) {
  attached = files
  /** @param {File} file */
  const chip = (file) =>
    make('button', { type: 'button', ariaLabel: `Remove ${file.name}`, onclick: () => attach(files.filter((other) => other !== file)) }, `${file.name} ×`)
  byId('attached').replaceChildren(...files.map(chip))
}

/** @type {(file: File) => Promise<import('./a2a.js').Part>} */
const encode = (file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader()
    const mediaType = file.type || 'application/octet-stream'
    reader.onload = () => resolve({ raw: String(reader.result).split(';base64,')[1] ?? '', filename: file.name, mediaType })
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`))
    reader.readAsDataURL(file)
  })

async function send() {
  const [text, files] = [byId('text').value, attached]
  if (!text.trim() && !files.length) return
  byId('text').value = ''
  attach([])
  pinned = true
  report()
  try {
    await conversation.send([...(text.trim() ? [{ text }] : []), ...(await Promise.all(files.map(encode)))])
  } catch (error) {
    // Nothing that was typed is lost.
    byId('text').value = text + byId('text').value
    attach([...files, ...attached])
    report(error)
  }
}

byId('composer').onsubmit = (event) => {
  event.preventDefault()
  send()
}
byId('text').onkeydown = (event) => {
  if (event.key !== 'Enter' || event.shiftKey || event.isComposing) return
  event.preventDefault()
  send()
}
byId('attach').onclick = () => byId('files').click()
byId('files').onchange = () => {
  attach([...attached, ...(byId('files').files ?? [])])
  byId('files').value = ''
}
byId('earlier').onclick = () => conversation.loadEarlier().catch(report)
byId('show-card').onclick = () => byId('card').showModal()
byId('show-events').onclick = () => {
  const shows = !byId('scroller').hidden
  byId('scroller').hidden = shows
  byId('events').hidden = !shows
  byId('show-events').ariaPressed = String(shows)
}

const scroller = byId('scroller')
let lastTop = 0
scroller.onscroll = () => {
  const atEnd = scroller.scrollHeight - scroller.scrollTop - scroller.clientHeight < 40
  pinned = atEnd || (pinned && scroller.scrollTop >= lastTop)
  lastTop = scroller.scrollTop
}
new ResizeObserver(() => pinned && scroller.scrollTo(0, scroller.scrollHeight)).observe(byId('conversation'))

async function poll(failing = false) {
  try {
    if (!document.hidden) await Promise.all([list.refresh(), conversation.refresh()])
    if (failing) report()
    failing = false
  } catch (error) {
    report(error)
    failing = error instanceof Unreachable
  }
  setTimeout(poll, POLL_MS, failing)
}

async function start() {
  /** @type {import('./card.js').Card} */
  const found = await card()
  const used = found.supportedInterfaces?.find((it) => it.protocolBinding === 'JSONRPC' && it.protocolVersion === '1.0')
  if (!used) throw new Error('The console needs A2A 1.0, which this server has turned off.')
  session.tenant = used.tenant ?? ''
  showCard(found, (text) => {
    byId('text').value = text
    byId('text').focus()
  })
  addEventListener('hashchange', () => navigate().catch(report))
  await navigate().catch(report)
  await poll()
}

start().catch(report)
