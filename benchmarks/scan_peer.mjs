// The two other parties in scan.py.
//
//   node scan_peer.mjs serve LISTS.jsonl   serves line N's tools at /N on loopback, and prints its URL
//   node scan_peer.mjs read FOLDER CONFIG  lists each server's tools with the TypeScript SDK under FOLDER, 8 at once
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import { createRequire } from "node:module";
import { join } from "node:path";
import { text } from "node:stream/consumers";

const [role, ...rest] = process.argv.slice(2);

/** @param {string[]} words */
function serve([file]) {
  const lists = readFileSync(file, "utf8").trim().split("\n");
  const serverInfo = { name: "bench", version: "1" };
  const greeting = JSON.stringify({ protocolVersion: "2025-11-25", capabilities: { tools: {} }, serverInfo });
  const server = createServer(async (request, response) => {
    if (request.method !== "POST") return response.writeHead(405).end();
    const { id, method } = JSON.parse(await text(request));
    if (id === undefined) return response.writeHead(202).end();
    const result = method === "initialize" ? greeting : method === "tools/list" && lists[Number(request.url?.slice(1))];
    if (!result) return response.writeHead(400).end();
    response.writeHead(200, { "content-type": "application/json" });
    return response.end(`{"jsonrpc":"2.0","id":${id},"result":${result}}`);
  });
  server.listen(0, "127.0.0.1", () => {
    console.log(`http://127.0.0.1:${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`);
  });
}

/** @param {string[]} words */
async function read([folder, config]) {
  const load = createRequire(join(folder, "peer.js"));
  const { Client } = load("@modelcontextprotocol/sdk/client/index.js");
  const { StreamableHTTPClientTransport } = load("@modelcontextprotocol/sdk/client/streamableHttp.js");
  /** @type {{ url: string }[]} */
  const servers = Object.values(JSON.parse(readFileSync(config, "utf8")).mcpServers);
  const queue = servers.values();
  const work = async () => {
    for (const { url } of queue) {
      const client = new Client({ name: "bench", version: "1" });
      await client.connect(new StreamableHTTPClientTransport(new URL(url)));
      // The SDK refuses some real lists, once it has them.
      await client.listTools().catch(() => {});
      await client.close();
    }
  };
  await Promise.all(Array.from({ length: 8 }, work));
}

await (role === "serve" ? serve(rest) : read(rest));
