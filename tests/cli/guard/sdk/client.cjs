// An official client: `client.cjs 1|2 COMMAND…`. It runs each line of input, [method, params], and prints the outcome.
const readline = require("node:readline");

const [generation, command, ...args] = process.argv.slice(2);
const isNew = generation === "2";
const { Client } = require(isNew ? "@modelcontextprotocol/client" : "@modelcontextprotocol/sdk/client/index.js");
const { StdioClientTransport } = require(isNew ? "@modelcontextprotocol/client/stdio" : "@modelcontextprotocol/sdk/client/stdio.js");

async function main() {
  const client = new Client({ name: "test", version: "1" }, isNew ? { versionNegotiation: { mode: "auto" } } : {});
  await client.connect(new StdioClientTransport({ command, args, env: process.env, stderr: "ignore" }));
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [method, params] = JSON.parse(line);
    const outcome = await Promise.resolve(client[method](params ?? undefined)).catch((error) => ({ error: error.message }));
    console.log(JSON.stringify(outcome ?? null));
  }
  await client.close();
}

main();
