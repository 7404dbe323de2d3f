"""One server, over each HTTP transport of the installed Python SDK, version 1 or 2. It prints its URL."""

import asyncio
import socket
from importlib import import_module
from importlib.metadata import version
from typing import Any

IS_OLD = version("mcp").startswith("1.")


def build(**options: bool) -> Any:
    servers = import_module("mcp.server")
    if IS_OLD:
        server = servers.FastMCP("sdk", instructions="Ask first.", log_level="ERROR", **options)
    else:
        server = servers.MCPServer("sdk", instructions="Ask first.", log_level="ERROR", version="1.2.3")

    def add(amount: int) -> int:
        """Adds 1 €."""
        return amount + 1

    server.add_tool(add)
    return server


async def main() -> None:
    options = {"json_response": True, "stateless_http": True}
    sessions, stateless = build(), build(**options)
    router = import_module("starlette.routing").Router()
    router.mount("/sessions", sessions.streamable_http_app())
    router.mount("/json", stateless.streamable_http_app(**({} if IS_OLD else options)))
    router.mount("/old", build().sse_app())

    uvicorn = import_module("uvicorn")
    listener = socket.create_server(("127.0.0.1", 0))
    print(f"http://127.0.0.1:{listener.getsockname()[1]}", flush=True)
    async with sessions.session_manager.run(), stateless.session_manager.run():
        await uvicorn.Server(uvicorn.Config(router, log_level="error")).serve([listener])


asyncio.run(main())
