// One server, over each HTTP transport of versions 1 and 2 of the TypeScript SDK. It prints its URL.
const { randomUUID } = require("node:crypto");
const http = require("node:http");
const { toNodeHandler } = require("@modelcontextprotocol/node");
const { InMemoryEventStore } = require("@modelcontextprotocol/sdk/examples/shared/inMemoryEventStore.js");
const { McpServer: OldServer } = require("@modelcontextprotocol/sdk/server/mcp.js");
const { SSEServerTransport } = require("@modelcontextprotocol/sdk/server/sse.js");
const { StreamableHTTPServerTransport } = require("@modelcontextprotocol/sdk/server/streamableHttp.js");
const { McpServer, createMcpHandler } = require("@modelcontextprotocol/server");

function build(Server) {
  const server = new Server({ name: "sdk", version: "1.2.3" }, { instructions: "Ask first." });
  server.registerTool("add", { description: "Adds 1 €." }, () => ({ content: [] }));
  return server;
}

const sessions = new Map();

const streamable = (options) => async (request, response) => {
  let transport = sessions.get(request.headers["mcp-session-id"]);
  if (!transport) {
    transport = new StreamableHTTPServerTransport({ ...options, onsessioninitialized: (id) => sessions.set(id, transport) });
    await build(OldServer).connect(transport);
  }
  await transport.handleRequest(request, response);
};

const routes = {
  "/1/sessions": streamable({ sessionIdGenerator: randomUUID }),
  "/1/resumable": streamable({ sessionIdGenerator: randomUUID, eventStore: new InMemoryEventStore() }),
  "/1/json": streamable({ enableJsonResponse: true }),
  "/1/sse": async (request, response) => {
    if (request.method !== "GET") return response.writeHead(404).end();
    const transport = new SSEServerTransport("/1/messages", response);
    sessions.set(transport.sessionId, transport);
    await build(OldServer).connect(transport);
  },
  "/1/messages": (request, response) => sessions.get(request.url.split("=")[1]).handlePostMessage(request, response),
  "/2/both": toNodeHandler(createMcpHandler(() => build(McpServer))),
  "/2/modern": toNodeHandler(createMcpHandler(() => build(McpServer), { legacy: "reject" })),
};

const listener = http.createServer((request, response) => {
  const route = routes[request.url.split("?")[0]];
  return route ? route(request, response) : response.writeHead(404).end();
});
listener.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${listener.address().port}`));
