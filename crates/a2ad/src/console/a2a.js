// A2A 1.0 over JSON-RPC. It calls the page's own server, whatever the card says, so the token goes nowhere else.

/**
 * @typedef {{text?: string, raw?: string, url?: string, data?: any, filename?: string, mediaType?: string}} Part
 * @typedef {{messageId: string, role: string, parts: Part[], contextId?: string, taskId?: string}} Message
 * @typedef {{state: string, message?: Message, timestamp?: string}} Status
 * @typedef {{artifactId: string, name?: string, parts: Part[]}} Artifact
 * @typedef {Record<string, any>} Metadata
 * @typedef {{id: string, contextId: string, status: Status, history?: Message[], artifacts?: Artifact[], metadata?: Metadata}} Task
 * @typedef {{status: Status, metadata?: Metadata}} StatusUpdate
 * @typedef {{artifact: Artifact, append?: boolean}} ArtifactUpdate
 * @typedef {{task?: Task, message?: Message, statusUpdate?: StatusUpdate, artifactUpdate?: ArtifactUpdate}} Event
 * @typedef {{tasks: Task[], nextPageToken: string, totalSize: number}} Page
 */

export const STATES = ['SUBMITTED', 'WORKING', 'INPUT_REQUIRED', 'AUTH_REQUIRED', 'COMPLETED', 'FAILED', 'CANCELED', 'REJECTED']
/** @param {Status} status */
export const runs = ({ state }) => /SUBMITTED|WORKING/.test(state)
/** @param {Status} status */
export const waits = ({ state }) => state.endsWith('_REQUIRED')

export const session = {
  tenant: '',
  token: sessionStorage.getItem('token') ?? '',
  /** Gets a token from the user. */
  signIn: () => Promise.resolve(),
}

export class Unreachable extends Error {}

/** @param {string} text */
function parse(text) {
  // A large integer must show as it was sent.
  /** @type {(key: string, value: unknown, context?: {source: string}) => unknown} */
  const exact = (_, value, context) =>
    context && typeof value === 'number' && Math.abs(value) > Number.MAX_SAFE_INTEGER
      ? /** @type {any} */ (JSON).rawJSON(context.source)
      : value
  return JSON.parse(text, /[:,[]\s*-?\d{16}/.test(text) ? exact : undefined)
}

/** @param {string} text */
function result(text) {
  const reply = parse(text)
  if (reply.error) throw new Error(reply.error.message)
  return reply.result
}

/** @type {(address: string, options: RequestInit) => Promise<Response>} */
async function reach(address, options) {
  const response = await fetch(address, options).catch((error) => {
    throw options.signal?.aborted ? error : new Unreachable('The server cannot be reached.')
  })
  if (response.ok || response.headers.get('content-type')?.includes('json')) return response
  throw new Unreachable(`The server answered with the status ${response.status}.`)
}

/** @type {(method: string, params: object, signal?: AbortSignal) => Promise<Response>} */
async function post(method, params, signal) {
  const body = JSON.stringify({ jsonrpc: '2.0', id: 1, method, params: { tenant: session.tenant, ...params } })
  for (;;) {
    const { token } = session
    const headers = { 'Content-Type': 'application/json', 'A2A-Version': '1.0', ...(token && { Authorization: `Bearer ${token}` }) }
    const response = await reach('./', { method: 'POST', headers, body, signal })
    if (response.status !== 401) return response
    if (token === session.token) await session.signIn()
  }
}

export async function card() {
  const response = await reach('.well-known/agent-card.json', { headers: { 'A2A-Version': '1.0' }, cache: 'no-cache' })
  const found = await response.json()
  if (found.error) throw new Error(found.error.message)
  return found
}

/** @type {(method: string, params: object, signal?: AbortSignal) => Promise<any>} */
export const call = async (method, params, signal) => result(await (await post(method, params, signal)).text())

/**
 * @param {string} method
 * @param {object} params
 * @param {AbortSignal} signal
 * @returns {AsyncGenerator<Event>}
 */
export async function* stream(method, params, signal) {
  const response = await post(method, params, signal)
  if (!response.body || !response.headers.get('content-type')?.includes('event-stream')) return result(await response.text())
  const reader = response.body.pipeThrough(new TextDecoderStream()).getReader()
  let unfinished = ''
  try {
    for (;;) {
      const { value } = await reader.read().catch((error) => {
        throw signal.aborted ? error : new Unreachable('The stream broke off.')
      })
      if (value === undefined) return
      const lines = value.split('\n')
      lines[0] = unfinished + lines[0]
      unfinished = lines.pop() ?? ''
      for (const line of lines) if (line.startsWith('data:')) yield result(line.slice(5))
    }
  } finally {
    reader.cancel().catch(() => {})
  }
}

/** A UUID, so that a repeated send runs once. `crypto.randomUUID` is missing on plain HTTP beyond loopback. */
export const newId = () =>
  'xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx'.replace(/x/g, () => (crypto.getRandomValues(new Uint8Array(1))[0] & 15).toString(16))
