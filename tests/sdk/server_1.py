"""An a2a-sdk 1.x server on all three bindings, in both versions, with the scenario agent. It prints its URL."""

import asyncio
import socket

import grpc
import httpx
import uvicorn
from a2a import types
from a2a.compat.v0_3 import a2a_v0_3_pb2_grpc
from a2a.compat.v0_3.grpc_handler import CompatGrpcHandler
from a2a.helpers import new_data_part, new_task_from_user_message, new_text_message
from a2a.server.agent_execution import AgentExecutor
from a2a.server.request_handlers import DefaultRequestHandler, GrpcHandler
from a2a.server.routes import create_agent_card_routes, create_jsonrpc_routes, create_rest_routes
from a2a.server.tasks import BasePushNotificationSender, InMemoryPushNotificationConfigStore, InMemoryTaskStore, TaskUpdater
from a2a.types import a2a_pb2_grpc
from a2a.utils.signing import create_agent_card_signer
from cryptography.hazmat.primitives.asymmetric import ec
from jwt.algorithms import ECAlgorithm
from starlette.applications import Starlette
from starlette.responses import JSONResponse
from starlette.routing import Route

FILE = {"filename": "output.txt", "media_type": "text/plain"}
ARTIFACTS = {
    "tck-artifact-text": [types.Part(text="Generated text content")],
    "tck-stream-001": [types.Part(text="Streamed text content")],
    "tck-artifact-file": [types.Part(raw=b"Generated file content", **FILE)],
    "tck-artifact-file-url": [types.Part(url="https://example.com/output.txt", **FILE)],
    "tck-artifact-data": [new_data_part({"key": "value", "count": 42})],
}


class Scenarios(AgentExecutor):
    async def execute(self, context, queue):
        name = context.message.parts[0].text if context.message.parts else ""
        if name == "tck-message-response":
            return await queue.enqueue_event(new_text_message("Direct message response", context_id=context.context_id))
        if not context.current_task:
            await queue.enqueue_event(new_task_from_user_message(context.message))
        task = TaskUpdater(queue, context.task_id, context.context_id)

        def say(text):
            return task.new_agent_message([types.Part(text=text)])

        await task.start_work()
        if name == "tck-input-required":
            return await task.requires_input(say("More input, please"))
        if name == "tck-auth-required":
            return await task.requires_auth(say("Authorization required"))
        if name == "tck-delayed-complete":
            await asyncio.sleep(2)
            return await task.complete(say("Done after delay"))
        if name == "tck-stream-artifact-chunked":
            for index, text in enumerate(["one ", "two ", "three ", "four"]):
                await task.add_artifact([types.Part(text=text)], "output", append=index > 0, last_chunk=index == 3)
                await asyncio.sleep(0.01)
        elif name in ARTIFACTS or name == "tck-echo":
            await task.add_artifact(ARTIFACTS.get(name) or list(context.message.parts[1:]), "output")
        await task.complete(say("Hello from TCK"))

    async def cancel(self, context, queue):
        await TaskUpdater(queue, context.task_id, context.context_id).cancel()


async def main():
    listener, rpc = socket.create_server(("127.0.0.1", 0)), grpc.aio.server()
    url, rpc_port = f"http://127.0.0.1:{listener.getsockname()[1]}", rpc.add_insecure_port("127.0.0.1:0")
    places = {"JSONRPC": f"{url}/rpc", "HTTP+JSON": f"{url}/rest", "GRPC": f"127.0.0.1:{rpc_port}"}
    card = types.AgentCard(
        name="python",
        description="Scenarios",
        version="1",
        supported_interfaces=[
            {"url": place, "protocol_binding": binding, "protocol_version": version}
            for version in ("1.0", "0.3")
            for binding, place in places.items()
        ],
        capabilities={"streaming": True, "push_notifications": True},
        default_input_modes=["*/*"],
        default_output_modes=["text/plain"],
        skills=[{"id": "s", "name": "é", "description": "Scenarios", "tags": ["tck"]}],
    )
    key = ec.generate_private_key(ec.SECP256R1())
    keys = {"keys": [{**ECAlgorithm.to_jwk(key.public_key(), as_dict=True), "kid": "k"}]}
    create_agent_card_signer(key, {"alg": "ES256", "typ": "JOSE", "kid": "k", "jku": f"{url}/.well-known/jwks.json"})(card)

    webhooks = InMemoryPushNotificationConfigStore()
    sender = BasePushNotificationSender(httpx.AsyncClient(trust_env=False), webhooks)
    handler = DefaultRequestHandler(Scenarios(), InMemoryTaskStore(), card, push_config_store=webhooks, push_sender=sender)
    a2a_pb2_grpc.add_A2AServiceServicer_to_server(GrpcHandler(handler), rpc)
    a2a_v0_3_pb2_grpc.add_A2AServiceServicer_to_server(CompatGrpcHandler(handler), rpc)
    routes = [
        *create_agent_card_routes(card),
        Route("/.well-known/jwks.json", lambda _: JSONResponse(keys)),
        *create_jsonrpc_routes(handler, "/rpc", enable_v0_3_compat=True),
        *create_rest_routes(handler, enable_v0_3_compat=True, path_prefix="/rest"),
    ]
    await rpc.start()
    print(url, flush=True)
    await uvicorn.Server(uvicorn.Config(Starlette(routes=routes), log_level="error")).serve([listener])


asyncio.run(main())
