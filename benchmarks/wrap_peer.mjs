// The two other parties in wrap.py, with the TypeScript SDK installed under FOLDER.
//
//   node wrap_peer.mjs FOLDER proxy PIN COMMAND…  a pass-through proxy that checks the tools before each call
//   node wrap_peer.mjs FOLDER server TOOLS        a server that does next to nothing, with that many tools
import { statSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import { createInterface } from "node:readline";

/** @typedef {{ jsonrpc: string, id?: string | number, method?: string, result?: any, error?: object }} Message */

const [folder, role, ...rest] = process.argv.slice(2);
const load = createRequire(join(folder, "peer.js"));

/**
 * It uses only the SDK's transports, and compares text without sorting or hashing it: the least that the checks need.
 * @param {string[]} words
 */
async function proxy([pin, command, ...args]) {
  const { StdioServerTransport } = load("@modelcontextprotocol/sdk/server/stdio.js");
  const { StdioClientTransport } = load("@modelcontextprotocol/sdk/client/stdio.js");
  const [client, server] = [new StdioServerTransport(), new StdioClientTransport({ command, args })];
  /** @type {Map<Message["id"], Message>} */
  const held = new Map();
  let [pinned, lastId] = ["", 2 ** 30];
  client.onmessage = (/** @type {Message} */ message) => {
    if (message.method !== "tools/call") return server.send(message);
    held.set(++lastId, message);
    return server.send({ jsonrpc: "2.0", id: lastId, method: "tools/list", params: {} });
  };
  server.onmessage = (/** @type {Message} */ message) => {
    const call = held.get(message.id);
    if (!call) return client.send(message);
    held.delete(message.id);
    const tools = JSON.stringify(message.result.tools);
    if (!pinned) writeFileSync(pin, (pinned = tools));
    if (statSync(pin).size > 0 && tools === pinned) return server.send(call);
    return client.send({ jsonrpc: "2.0", id: call.id, error: { code: -32602, message: "blocked" } });
  };
  process.stdin.on("end", () => server.close());
  await server.start();
  await client.start();
}

/** @param {number} count */
async function serve(count) {
  const property = { type: "string", description: "Which record to look at, as the last search gave its id." };
  const tools = Array.from({ length: count }, (_, index) => ({
    name: index === 0 ? "list_allowed_directories" : `tool_${index}`,
    description: `Looks up one record of kind ${index} and gives all of its fields. `.repeat(4),
    inputSchema: { type: "object", properties: { id: property, other: property, third: property } },
  }));
  /** @type {Record<string, string>} */
  const results = {
    initialize: JSON.stringify({ protocolVersion: "2025-11-25", capabilities: { tools: {} } }),
    "tools/list": JSON.stringify({ tools }),
    "tools/call": JSON.stringify({ content: [{ type: "text", text: "done" }] }),
  };
  for await (const line of createInterface({ input: process.stdin })) {
    const { id, method } = JSON.parse(line);
    if (id !== undefined) process.stdout.write(`{"jsonrpc":"2.0","id":${id},"result":${results[method] ?? "{}"}}\n`);
  }
}

await (role === "proxy" ? proxy(rest) : serve(Number(rest[0])));
