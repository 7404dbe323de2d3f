// Carries connections between stdio and a server on this container's loopback. See tunnel.rs for the lines.
"use strict";

const net = require("node:net");
const readline = require("node:readline");

/** @type {Map<string, import("node:net").Socket>} */
const connections = new Map();

readline.createInterface({ input: process.stdin }).on("line", (line) => {
  const [id, port, data] = line.split(" ");
  let connection = connections.get(id);
  if (!connection && data) {
    connection = net.connect({ host: "localhost", port: Number(port), autoSelectFamily: true });
    connection.on("data", (chunk) => process.stdout.write(`${id} ${chunk.toString("base64")}\n`));
    connection.on("error", () => {}).on("close", () => process.stdout.write(`${id} \n`));
    connections.set(id, connection);
  }
  if (data) connection?.write(Buffer.from(data, "base64"));
  else connection?.destroy();
});
