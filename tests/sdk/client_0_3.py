"""client_0_3.py URL BINDING 0.3: drives the demo agent with a2a-sdk 0.3."""

import asyncio
import sys

import grpc
import httpx
from a2a import types
from a2a.client import A2ACardResolver, ClientConfig, ClientFactory, create_text_message_object
from a2a.types import TaskState

URL, BINDING, _ = sys.argv[1:]


def send(text):
    return create_text_message_object(content=text)


async def main():
    http = httpx.AsyncClient(timeout=60, trust_env=False)
    card = await A2ACardResolver(http, URL).get_agent_card()
    assert card.name == "demo" and card.capabilities.streaming
    for scheme in (card.security_schemes or {}).values():
        assert scheme.root.scheme == "Bearer" and card.security == [{"bearer": []}]

    def client(streaming):
        config = ClientConfig(
            streaming=streaming,
            httpx_client=http,
            supported_transports=[BINDING],
            grpc_channel_factory=grpc.aio.insecure_channel,
        )
        return ClientFactory(config).create(card)

    blocking, streaming = client(False), client(True)

    [(sent, _)] = [event async for event in blocking.send_message(send("héllo"))]
    assert sent.status.state == TaskState.completed and sent.artifacts[0].parts[0].root.text == "héllo"
    assert (await blocking.get_task(types.TaskQueryParams(id=sent.id))).artifacts == sent.artifacts
    [direct] = [event async for event in blocking.send_message(send("reply hi"))]
    assert direct.parts[0].root.text == "hi"

    task, update = [event async for event in streaming.send_message(send("drip 3 50"))][-1]
    assert [int(part.root.text) for part in task.artifacts[0].parts] == [0, 1, 2]
    assert update.final and update.status.state == TaskState.completed

    held = streaming.send_message(send("hold"))
    task, _ = await anext(held)
    again = streaming.resubscribe(types.TaskIdParams(id=task.id))
    assert (await anext(again))[0].status.state == TaskState.working
    assert (await blocking.cancel_task(types.TaskIdParams(id=task.id))).status.state == TaskState.canceled
    for stream in (held, again):
        assert [event async for event in stream][-1][1].status.state == TaskState.canceled

    hook = types.PushNotificationConfig(id="hook", url="https://hook.test/", token="t")
    await blocking.set_task_callback(types.TaskPushNotificationConfig(task_id=task.id, push_notification_config=hook))
    which = types.GetTaskPushNotificationConfigParams(id=task.id, push_notification_config_id="hook")
    assert (await blocking.get_task_callback(which)).push_notification_config.token == "t"
    print("ok")


asyncio.run(main())
