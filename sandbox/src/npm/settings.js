// Prints the part of the user's npm settings that says how to reach their registries. The rest, such as `omit` or
// `legacy-peer-deps`, would make one machine's readings differ from another's.
"use strict";

const WANTED = /^(registry|@.*:registry|\/\/.*|_auth|ca|cert|key|strictSSL|proxy|httpsProxy|noProxy|replaceRegistryHost)$/;

const Npm = require(`${process.argv[1]}/lib/npm.js`);
const { config } = new Npm();
config.load().then(() => {
  const wanted = Object.entries(config.flat).filter(([name, value]) => WANTED.test(name) && value !== null);
  process.stdout.write(JSON.stringify(Object.fromEntries(wanted)));
});
