// @a2a-js/sdk with the demo agent's behaviour: in memory, or, given a Redis URL, on a plain GET and SET store.
import { randomUUID } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { AgentCard, Part, Role, Task, TaskState } from '@a2a-js/sdk'
import { AgentEvent, DefaultRequestHandler, InMemoryTaskStore } from '@a2a-js/sdk/server'
import { UserBuilder, jsonRpcHandler } from '@a2a-js/sdk/server/express'
import { createClient } from '@redis/client'
import express from 'express'

/** @type {import('@a2a-js/sdk/server').AgentExecutor} */
const demo = {
  async execute({ userMessage, taskId, contextId, task }, bus) {
    const ids = { taskId, contextId, metadata: undefined }
    /** @type {(state: TaskState, message?: import('@a2a-js/sdk').Message) => import('@a2a-js/sdk').TaskStatus} */
    const status = (state, message) => ({ state, message, timestamp: new Date().toISOString() })
    /** @type {(...of: Parameters<typeof status>) => void} */
    const enter = (...of) => bus.publish(AgentEvent.statusUpdate({ ...ids, status: status(...of) }))
    /** @type {(parts: Part[], append: boolean, lastChunk: boolean) => void} */
    const output = (parts, append, lastChunk) => {
      const artifact = { artifactId: 'out', name: 'out', description: '', parts, metadata: undefined, extensions: [] }
      bus.publish(AgentEvent.artifactUpdate({ ...ids, artifact, append, lastChunk }))
    }
    const submitted = { id: taskId, contextId, artifacts: [], history: [userMessage], metadata: undefined }
    bus.publish(AgentEvent.task(task ?? { ...submitted, status: status(TaskState.TASK_STATE_SUBMITTED) }))
    enter(TaskState.TASK_STATE_WORKING)

    const content = userMessage.parts[0].content
    const text = content?.$case === 'text' ? content.value : ''
    if (text === 'hold') return new Promise(() => {})
    if (text === 'ask') {
      const question = { messageId: randomUUID(), role: Role.ROLE_AGENT, parts: [Part.fromJSON({ text: 'more?' })] }
      return enter(TaskState.TASK_STATE_INPUT_REQUIRED, { ...ids, ...question, extensions: [], referenceTaskIds: [] })
    }
    const [, count, pause] = /^(?:stream|drip) (\d+)(?: (\d+))?$/.exec(text)?.map(Number) ?? []
    for (let index = 0; index < count; index++) {
      if (pause) await sleep(pause)
      output([Part.fromJSON({ text: `${index}`.padStart(16, '0') })], index > 0, index + 1 === count)
    }
    if (!count) output(userMessage.parts, false, true)
    enter(TaskState.TASK_STATE_COMPLETED)
  },
  cancelTask: () => Promise.reject(new Error('the benchmark cancels nothing')),
}

/** @type {(url: string) => Promise<import('@a2a-js/sdk/server').TaskStore>} */
const onRedis = async (url) => {
  const redis = await createClient({ url }).connect()
  return {
    save: async (task) => void (await redis.set(task.id, JSON.stringify(Task.toJSON(task)))),
    load: (id) => redis.get(id).then((found) => (found ? Task.fromJSON(JSON.parse(found)) : undefined)),
    list: () => Promise.reject(new Error('this store has no index')),
  }
}

const supportedInterfaces = [{ url: '/a2a', protocolBinding: 'JSONRPC', protocolVersion: '1.0' }]
const card = AgentCard.fromJSON({ name: 'demo', supportedInterfaces, capabilities: { streaming: true } })
const store = process.argv[2] ? await onRedis(process.argv[2]) : new InMemoryTaskStore()
const requestHandler = new DefaultRequestHandler(card, store, demo)
const app = express().set('etag', false)
app.use('/a2a', express.json({ limit: '16mb' }), jsonRpcHandler({ requestHandler, userBuilder: UserBuilder.noAuthentication }))
const listener = app.listen(0, '127.0.0.1', 4096, () => {
  const { port } = /** @type {import('node:net').AddressInfo} */ (listener.address())
  console.log(`listening on http://127.0.0.1:${port}`)
})
