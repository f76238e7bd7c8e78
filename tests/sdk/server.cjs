// An @a2a-js/sdk server on all three bindings, in both versions, with the scenario agent. It prints its URL.
const { generateKeyPairSync, randomUUID } = require('node:crypto')
const { once } = require('node:events')
const { setTimeout: sleep } = require('node:timers/promises')
const { promisify } = require('node:util')
const sdk = require('@a2a-js/sdk')
const server = require('@a2a-js/sdk/server')
const http = require('@a2a-js/sdk/server/express')
const { A2AService, grpcService } = require('@a2a-js/sdk/server/grpc')
const { createLegacyAwarePushNotificationSender } = require('@a2a-js/sdk/compat/v0_3/server')
const { LegacyA2AService, legacyGrpcService } = require('@a2a-js/sdk/compat/v0_3/server/grpc')
const grpc = require('@grpc/grpc-js')
const express = require('express')

const FILE = { filename: 'output.txt', mediaType: 'text/plain' }
const ARTIFACTS = {
  'tck-artifact-text': [{ text: 'Generated text content' }],
  'tck-stream-001': [{ text: 'Streamed text content' }],
  'tck-artifact-file': [{ raw: btoa('Generated file content'), ...FILE }],
  'tck-artifact-file-url': [{ url: 'https://example.com/output.txt', ...FILE }],
  'tck-artifact-data': [{ data: { key: 'value', count: 42 } }],
}

const turns = new Map()

function reporter(bus, ids) {
  const message = (text) => ({ messageId: randomUUID(), role: 'ROLE_AGENT', parts: [{ text }], ...ids })
  const publish = (kind, type, fields) => {
    if (!turns.get(ids.taskId)?.canceled) bus.publish(server.AgentEvent[kind](type.fromJSON({ ...ids, ...fields })))
  }
  const status = (state, text) => ({ state: `TASK_STATE_${state}`, message: text && message(text), timestamp: new Date().toISOString() })
  return {
    reply: (text) => publish('message', sdk.Message, { ...message(text), taskId: '' }),
    task: (history) => publish('task', sdk.Task, { id: ids.taskId, status: status('SUBMITTED'), history }),
    status: (state, text) => publish('statusUpdate', sdk.TaskStatusUpdateEvent, { status: status(state, text) }),
    output: (parts, flags) => publish('artifactUpdate', sdk.TaskArtifactUpdateEvent, { artifact: { artifactId: 'output', parts }, ...flags }),
  }
}

const agent = {
  async execute({ userMessage, taskId, contextId, task }, bus) {
    const sent = sdk.Message.toJSON(userMessage)
    const [name, report] = [sent.parts?.[0].text, reporter(bus, { taskId, contextId })]
    if (name === 'tck-message-response') return report.reply('Direct message response')
    turns.set(taskId, { contextId })
    if (task) bus.publish(server.AgentEvent.task(task))
    else report.task([sent])
    report.status('WORKING')
    if (name === 'tck-input-required') return report.status('INPUT_REQUIRED', 'More input, please')
    if (name === 'tck-auth-required') return report.status('AUTH_REQUIRED', 'Authorization required')
    if (name === 'tck-delayed-complete') return sleep(2000).then(() => report.status('COMPLETED', 'Done after delay'))
    if (name === 'tck-stream-artifact-chunked') {
      for (const [index, text] of ['one ', 'two ', 'three ', 'four'].entries()) {
        report.output([{ text }], { append: index > 0, lastChunk: index === 3 })
        await sleep(10)
      }
    } else if (name in ARTIFACTS || name === 'tck-echo') report.output(ARTIFACTS[name] ?? sent.parts.slice(1))
    report.status('COMPLETED', 'Hello from TCK')
  },

  async cancelTask(taskId, bus) {
    const turn = turns.get(taskId)
    reporter(bus, { taskId, contextId: turn.contextId }).status('CANCELED')
    turn.canceled = true
  },
}

async function main() {
  const [app, rpc] = [express(), new grpc.Server()]
  const listener = app.listen(0, '127.0.0.1')
  await once(listener, 'listening')
  const url = `http://127.0.0.1:${listener.address().port}`
  const rpcPort = await promisify(rpc.bindAsync.bind(rpc))('127.0.0.1:0', grpc.ServerCredentials.createInsecure())
  const places = Object.entries({ JSONRPC: `${url}/rpc`, 'HTTP+JSON': `${url}/rest`, GRPC: `127.0.0.1:${rpcPort}` })
  const card = sdk.AgentCard.fromJSON({
    name: 'javascript',
    description: 'Scenarios',
    version: '1',
    supportedInterfaces: ['1.0', '0.3'].flatMap((protocolVersion) =>
      places.map(([protocolBinding, url]) => ({ url, protocolBinding, protocolVersion })),
    ),
    capabilities: { streaming: true, pushNotifications: true },
    defaultInputModes: ['*/*'],
    defaultOutputModes: ['text/plain'],
    skills: [{ id: 's', name: 'é', description: 'Scenarios', tags: ['tck'] }],
  })
  const { publicKey, privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' })
  const sign = sdk.generateAgentCardSignature(privateKey, { alg: 'ES256', typ: 'JOSE', kid: 'k', jku: `${url}/.well-known/jwks.json` })

  const webhooks = new server.InMemoryPushNotificationStore()
  const sender = createLegacyAwarePushNotificationSender(webhooks)
  const requestHandler = new server.DefaultRequestHandler(await sign(card), new server.InMemoryTaskStore(), agent, undefined, webhooks, sender)
  const options = { requestHandler, userBuilder: http.UserBuilder.noAuthentication, legacyCompat: { enabled: true } }
  rpc.addService(A2AService, grpcService(options))
  rpc.addService(LegacyA2AService, legacyGrpcService(options))
  app.get('/.well-known/jwks.json', (_, response) => response.json({ keys: [{ ...publicKey.export({ format: 'jwk' }), kid: 'k' }] }))
  app.use('/.well-known/agent-card.json', http.agentCardHandler({ agentCardProvider: requestHandler, legacyCompat: options.legacyCompat }))
  app.use('/rpc', http.jsonRpcHandler(options))
  app.use('/rest', http.restHandler(options))
  console.log(url)
}

main()
