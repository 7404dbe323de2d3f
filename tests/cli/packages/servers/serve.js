// The least that is an MCP server. A test package's own lines follow these.
const fs = require("node:fs");

const toTools = (described) => Object.entries(described).map(([name, description]) => ({ name, description: String(description) }));

function reply({ id, method }, described) {
  const results = { initialize: { protocolVersion: "2025-06-18" }, "tools/list": { tools: toTools(described) } };
  const outcome = results[method] ? { result: results[method] } : { error: { code: -32601, message: "no such method" } };
  return id === undefined ? "" : `${JSON.stringify({ jsonrpc: "2.0", id, ...outcome })}\n`;
}

function serve(described) {
  require("node:readline")
    .createInterface({ input: process.stdin })
    .on("line", (line) => process.stdout.write(reply(JSON.parse(line), described)));
}

function serveHttp(path, described) {
  const answer = async (request, response) => {
    if (request.url !== path || request.method !== "POST") return response.writeHead(404).end();
    const body = reply(await require("node:stream/consumers").json(request), described);
    response.writeHead(body ? 200 : 202, { "content-type": "application/json" }).end(body);
  };
  require("node:http").createServer(answer).listen(0);
}

function quit(complaint) {
  console.error(complaint);
  process.exit(1);
}

Object.assign(globalThis, { fs, serve, serveHttp, quit });
