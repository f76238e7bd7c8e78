"""client_1.py URL BINDING VERSION: drives the demo agent with a2a-sdk 1.x."""

import asyncio
import sys
import uuid

import grpc
import httpx
import jwt
from a2a import types
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory
from a2a.types import TaskState
from a2a.utils.errors import TaskNotCancelableError, TaskNotFoundError
from a2a.utils.signing import create_signature_verifier

URL, BINDING, VERSION = sys.argv[1:]


def send(text, **fields):
    message = types.Message(message_id=str(uuid.uuid4()), role=types.Role.ROLE_USER, parts=[{"text": text}], **fields)
    return types.SendMessageRequest(message=message)


async def fails(error, call):
    try:
        await call
    except error:
        return
    raise AssertionError(f"expected {error}")


async def main():
    http = httpx.AsyncClient(timeout=60, trust_env=False)
    keys = jwt.PyJWKSet.from_dict((await http.get(f"{URL}/.well-known/jwks.json")).json())
    verify = create_signature_verifier(lambda kid, _: keys[kid], ["ES256", "ES384", "EdDSA", "RS256"])
    for headers in ({}, {"A2A-Version": "1.0"}):
        card = await A2ACardResolver(http, URL).get_agent_card(http_kwargs={"headers": headers}, signature_verifier=verify)
        for scheme in card.security_schemes.values():
            assert scheme.http_auth_security_scheme.scheme == "Bearer" and card.security_requirements
    assert card.name == "demo" and card.capabilities.streaming
    chosen = [it for it in card.supported_interfaces if (it.protocol_binding, it.protocol_version) == (BINDING, VERSION)]
    del card.supported_interfaces[:]
    card.supported_interfaces.extend(chosen)

    def client(streaming):
        config = ClientConfig(
            streaming=streaming,
            httpx_client=http,
            supported_protocol_bindings=[BINDING],
            grpc_channel_factory=grpc.aio.insecure_channel,
        )
        return ClientFactory(config).create(card)

    blocking, streaming = client(False), client(True)

    [sent] = [event async for event in blocking.send_message(send("héllo"))]
    assert sent.task.status.state == TaskState.TASK_STATE_COMPLETED
    assert sent.task.artifacts[0].parts[0].text == "héllo"
    assert (await blocking.get_task(types.GetTaskRequest(id=sent.task.id))).artifacts == sent.task.artifacts
    # Over gRPC, the lengths in a large reply are padded.
    [large] = [event async for event in blocking.send_message(send("é" * 50_000))]
    assert large.task.artifacts[0].parts[0].text == "é" * 50_000
    [direct] = [event async for event in blocking.send_message(send("reply hi"))]
    assert direct.message.parts[0].text == "hi"

    events = [event async for event in streaming.send_message(send("drip 3 50"))]
    chunks = [event.artifact_update for event in events if event.HasField("artifact_update")]
    assert [int(chunk.artifact.parts[0].text) for chunk in chunks] == [0, 1, 2] and chunks[2].last_chunk
    assert events[-1].status_update.status.state == TaskState.TASK_STATE_COMPLETED

    held = streaming.send_message(send("hold"))
    task = (await anext(held)).task
    again = streaming.subscribe(types.SubscribeToTaskRequest(id=task.id))
    assert (await anext(again)).task.status.state == TaskState.TASK_STATE_WORKING
    canceled = await blocking.cancel_task(types.CancelTaskRequest(id=task.id))
    assert canceled.status.state == TaskState.TASK_STATE_CANCELED
    for stream in (held, again):
        assert [event async for event in stream][-1].status_update.status.state == TaskState.TASK_STATE_CANCELED

    hook = types.TaskPushNotificationConfig(task_id=task.id, id="hook", url="https://hook.test/", token="t")
    assert (await blocking.create_task_push_notification_config(hook)).url == hook.url
    which = {"task_id": task.id, "id": "hook"}
    assert (await blocking.get_task_push_notification_config(types.GetTaskPushNotificationConfigRequest(**which))).token == "t"
    every = types.ListTaskPushNotificationConfigsRequest(task_id=task.id)
    assert [it.id for it in (await blocking.list_task_push_notification_configs(every)).configs] == ["hook"]
    await blocking.delete_task_push_notification_config(types.DeleteTaskPushNotificationConfigRequest(**which))
    assert not (await blocking.list_task_push_notification_configs(every)).configs

    await fails(TaskNotCancelableError, blocking.cancel_task(types.CancelTaskRequest(id=task.id)))
    await fails(TaskNotFoundError, blocking.get_task(types.GetTaskRequest(id="none")))
    if VERSION == "1.0":
        page = await blocking.list_tasks(types.ListTasksRequest(context_id=task.context_id))
        assert [it.id for it in page.tasks] == [task.id]
    print("ok")


asyncio.run(main())
