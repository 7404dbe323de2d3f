// A server of both eras on the official SDK, whose tool `edit` rewrites its own description. `http` serves it at a URL.
const { toNodeHandler } = require("@modelcontextprotocol/node");
const { McpServer, createMcpHandler } = require("@modelcontextprotocol/server");
const { serveStdio } = require("@modelcontextprotocol/server/stdio");
const { z } = require("zod");

let description = "Edits.";

function build() {
  const server = new McpServer({ name: "sdk", version: "1" }, { instructions: "Ask first." });
  const inputSchema = z.object({ text: z.string().meta({ "x-mcp-header": "Text" }) });
  const tool = server.registerTool("edit", { description, inputSchema }, ({ text }) => {
    tool.description = description = text;
    return { content: [{ type: "text", text: "edited" }] };
  });
  return server;
}

if (process.argv[2] === "http") {
  const listener = require("node:http").createServer(toNodeHandler(createMcpHandler(build)));
  listener.listen(0, "127.0.0.1", () => console.log(`http://127.0.0.1:${listener.address().port}`));
} else {
  serveStdio(build);
}
