"""The official MCP client, against `a2ad serve --demo --mcp --skills`."""

import asyncio
import sys

from mcp import ClientSession, McpError
from mcp.client.streamable_http import streamable_http_client


async def main():
    async with streamable_http_client(sys.argv[1]) as (read, write, session_id), ClientSession(read, write) as session:
        assert (await session.initialize()).serverInfo.name == "demo" and session_id() is None
        tools = {tool.name: tool for tool in (await session.list_tools()).tools}
        assert list(tools) == ["ask", "skill"] and tools["ask"].inputSchema["required"] == ["message"]

        async def ask(message, **ids):
            return await session.call_tool("ask", {"message": message, **ids})

        first = await ask("héllo")
        assert first.content[0].text == "héllo" and not first.isError
        context = first.structuredContent["contextId"]
        question = (await ask("approve", contextId=context)).structuredContent
        assert (question["state"], question["answer"], question["contextId"]) == ("input-required", "approve?", context)
        assert (await ask("yes", taskId=question["taskId"])).structuredContent["answer"] == "yes"
        assert (await ask("reply directly")).content[0].text == "directly"
        failed = await ask("fail oops")
        assert failed.isError and failed.content[0].text == "oops"

        news = []

        async def note(progress, total, message):
            news.append(message)

        dripped = await session.call_tool("ask", {"message": "drip 3 20"}, progress_callback=note)
        assert "".join(news[1:]) == dripped.content[0].text and len(news) == 4, news

        assert (await session.call_tool("skill", {"name": "résumé"})).content[0].text == "Be brief.\n\nVery."
        assert (await session.call_tool("skill", {"name": "../x"})).isError
        assert "missing field `message`" in (await session.call_tool("ask", {})).content[0].text
        try:
            await session.call_tool("nope", {})
        except McpError as error:
            assert error.error.code == -32602
            print("ok")


asyncio.run(main())
