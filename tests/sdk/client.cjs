// client.cjs URL BINDING VERSION: drives the demo agent with @a2a-js/sdk.
const assert = require('node:assert/strict')
const { createPublicKey, randomUUID } = require('node:crypto')
const { AgentCard, SendMessageRequest, ListTasksRequest, TaskPushNotificationConfig, TaskState, verifyAgentCardSignature } = require('@a2a-js/sdk')
const sdk = require('@a2a-js/sdk/client')
const { GrpcTransportFactory } = require('@a2a-js/sdk/client/grpc')

const [url, binding, version] = process.argv.slice(2)

const send = (text) =>
  SendMessageRequest.fromJSON({ message: { messageId: randomUUID(), role: 'ROLE_USER', parts: [{ text }] } })

async function rest(stream) {
  const payloads = []
  for await (const event of stream) payloads.push(event.payload)
  return payloads
}

async function main() {
  const card = await new sdk.DefaultAgentCardResolver().resolve(url)
  assert.equal(card.name, 'demo')
  const { keys } = await (await fetch(`${url}/.well-known/jwks.json`)).json()
  const verify = verifyAgentCardSignature(async (kid) => createPublicKey({ key: keys.find((key) => key.kid === kid), format: 'jwk' }))
  // The SDK's verifier loses the security schemes of a card that its resolver has parsed, so such a card is checked as JSON.
  await verify(card.securitySchemes ? AgentCard.toJSON(card) : card)
  for (const { scheme } of Object.values(card.securitySchemes ?? {})) assert.equal(scheme.value.scheme, 'Bearer')
  card.supportedInterfaces = card.supportedInterfaces.filter(
    (it) => it.protocolBinding === binding && it.protocolVersion === version,
  )
  const options = { legacyCompat: { enabled: version === '0.3' } }
  const transports = [sdk.JsonRpcTransportFactory, sdk.RestTransportFactory, GrpcTransportFactory]
  const client = await new sdk.ClientFactory({ transports: transports.map((It) => new It(options)) }).createFromAgentCard(card)
  assert.equal(client.transport.protocolVersion, version)

  const sent = await client.sendMessage(send('héllo'))
  assert.equal(sent.status.state, TaskState.TASK_STATE_COMPLETED)
  assert.equal(sent.artifacts[0].parts[0].content.value, 'héllo')
  assert.deepEqual((await client.getTask({ id: sent.id, tenant: '' })).artifacts, sent.artifacts)
  assert.equal((await client.sendMessage(send('reply hi'))).parts[0].content.value, 'hi')

  const events = await rest(client.sendMessageStream(send('drip 3 50')))
  const chunks = events.filter((event) => event.$case === 'artifactUpdate')
  assert.deepEqual(chunks.map((chunk) => Number(chunk.value.artifact.parts[0].content.value)), [0, 1, 2])
  assert.equal(events.at(-1).value.status.state, TaskState.TASK_STATE_COMPLETED)

  const held = client.sendMessageStream(send('hold'))
  const task = (await held.next()).value.payload.value
  const byId = { id: task.id, tenant: '' }
  const again = client.resubscribeTask(byId)
  assert.equal((await again.next()).value.payload.value.status.state, TaskState.TASK_STATE_WORKING)
  assert.equal((await client.cancelTask(byId)).status.state, TaskState.TASK_STATE_CANCELED)
  for (const stream of [held, again]) {
    assert.equal((await rest(stream)).at(-1).value.status.state, TaskState.TASK_STATE_CANCELED)
  }

  const which = { taskId: task.id, id: 'hook', tenant: '' }
  await client.createTaskPushNotificationConfig(TaskPushNotificationConfig.fromJSON({ ...which, url: 'https://hook.test/', token: 't' }))
  assert.equal((await client.getTaskPushNotificationConfig(which)).token, 't')
  const every = { taskId: task.id, tenant: '', pageSize: 0, pageToken: '' }
  assert.deepEqual((await client.listTaskPushNotificationConfig(every)).configs.map((it) => it.id), ['hook'])
  await client.deleteTaskPushNotificationConfig(which)
  assert.deepEqual((await client.listTaskPushNotificationConfig(every)).configs, [])

  await assert.rejects(client.cancelTask(byId), { name: /TaskNotCancelable/ })
  await assert.rejects(client.getTask({ id: 'none', tenant: '' }), { name: /TaskNotFound/ })
  if (version === '1.0') {
    const page = await client.listTasks(ListTasksRequest.fromJSON({ contextId: task.contextId }))
    assert.deepEqual(page.tasks.map((it) => it.id), [task.id])
  }
  console.log('ok')
}

main().then(() => process.exit(0))
