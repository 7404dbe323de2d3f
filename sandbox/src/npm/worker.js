// Lists and installs npm packages with npm's own libraries, and runs none of their code.
//
// It stays alive, so that a packument is parsed once and a tarball unpacked once however many versions need them; a
// tree is then hard links. The first line of input is the settings, and each later one a request with an `id`.
"use strict";

const { createHash } = require("node:crypto");
const fs = require("node:fs");
const path = require("node:path");
const readline = require("node:readline");

const [npmFolder, downloads] = process.argv.slice(2);
const fromNpm = require("node:module").createRequire(`${npmFolder}/package.json`);
const Arborist = fromNpm("@npmcli/arborist");
const binLinks = fromNpm("bin-links");
const { checkEngine, checkPlatform } = fromNpm("npm-install-checks");
const parseSpec = fromNpm("npm-package-arg");
const pacote = fromNpm("pacote");
const tar = fromNpm("tar");
const npmVersion = fromNpm("./package.json").version;

/**
 * @typedef {Record<string, unknown>} Options
 * @typedef {import("node:stream").Readable} Stream
 * @typedef {{ _resolved: string, _integrity?: string }} Manifest
 * @typedef {{ deprecated?: string, dist?: { integrity?: string, shasum?: string } }} Version
 * @typedef {{ versions?: Record<string, Version>, time?: Record<string, unknown> }} Packument
 * @typedef {object} Node A package's place in a tree, as Arborist has it.
 * @property {string} packageName
 * @property {string} version
 * @property {string} location
 * @property {string} path
 * @property {string | null} resolved
 * @property {{ bin?: Record<string, string> }} package
 * @property {boolean} isLink
 * @property {boolean} inDepBundle
 * @property {boolean} optional
 * @property {boolean} dev
 * @property {boolean} [inert]
 */

const LOCATION = /^(\/?node_modules\/(@[^/]+\/)?[^/.][^/]*)+$/;
const MOST_HEAP = 700 << 20;

/** @type {Options} */
let options;
/** @type {Map<string, Promise<Packument>>} */
const packuments = new Map();
/** @type {Map<string, Manifest>} The tarballs that a registry has named, by address. Nothing else is fetched. */
const tarballs = new Map();
/** @type {Map<string, Promise<void>>} */
const unpacking = new Map();

/** @param {string} what */
function foreign(what) {
  return Object.assign(new Error(`${what} does not come from the registry`), { code: "EFOREIGN" });
}

// Arborist fetches through these two. Git would run a repository's scripts, and a URL could be any address.
const { manifest } = pacote;

pacote.manifest = async (/** @type {unknown} */ wanted, /** @type {Options} */ how) => {
  const parsed = parseSpec(wanted);
  if (!parsed.registry) throw foreign(parsed.raw);
  const { name } = parsed.subSpec ?? parsed;
  if (!packuments.has(name)) packuments.set(name, pacote.packument(name, options));
  const packument = await packuments.get(name)?.catch((error) => {
    packuments.delete(name);
    throw error;
  });
  /** @type {Manifest} */
  const found = await manifest(parsed, { ...how, packumentCache: { has: () => true, get: () => packument } });
  tarballs.set(found._resolved, found);
  return found;
};

pacote.extract = async (/** @type {string} */ address, /** @type {string} */ folder) => {
  const known = tarballs.get(address);
  if (!known || !/^https?:/.test(address)) throw foreign(address);
  // What is unpacked is kept, so the tarball need not be. A wrong checksum fails the stream.
  const how = { ...options, cache: undefined, integrity: known._integrity };
  await pacote.tarball.stream(address, (/** @type {Stream} */ tarball) => untar(tarball, folder), how);
};

/**
 * Writes a tarball's plain files, as npm does. With no links among them, none of npm's costly checks on each folder
 * above each file are needed.
 * @param {Stream} tarball
 * @param {string} folder
 */
function untar(tarball, folder) {
  const made = new Set();
  fs.rmSync(folder, { recursive: true, force: true });
  return new Promise((resolve, reject) => {
    const guarded = (/** @type {(value: any) => void} */ action) => (/** @type {unknown} */ value) => {
      try {
        action(value);
      } catch (error) {
        reject(error);
      }
    };
    const write = (/** @type {Stream & { path: string, type: string, mode: number }} */ entry) => {
      const parts = entry.path.split("/").slice(1);
      if (!entry.type.endsWith("File") || !parts.at(-1) || parts.includes("..")) return entry.resume();
      const file = path.join(folder, ...parts);
      if (!made.has(path.dirname(file))) fs.mkdirSync(path.dirname(file), { recursive: true });
      made.add(path.dirname(file));
      const descriptor = fs.openSync(file, "w", entry.mode & 0o111 ? 0o755 : 0o644);
      entry.on("end", () => fs.closeSync(descriptor));
      return entry.on("data", guarded((chunk) => fs.writeFileSync(descriptor, chunk)));
    };
    const parser = new (tar.Parser ?? tar.Parse)();
    parser.on("entry", guarded(write)).on("error", reject).on("end", resolve);
    tarball.on("error", reject).pipe(parser);
  });
}

/**
 * The folder in which a package lies unpacked.
 * @param {Node} node
 * @param {string} tree
 */
async function unpacked(node, tree) {
  let known = tarballs.get(node.resolved ?? "");
  if (!known) {
    // A shrinkwrap names addresses at its author's registry.
    if (node.resolved && !node.resolved.endsWith(`-${node.version}.tgz`)) throw foreign(node.resolved);
    known = /** @type {Manifest} */ (await pacote.manifest(`${node.packageName}@${node.version}`, options));
  }
  const { _resolved: address, _integrity: integrity } = known;
  const key = createHash("sha256").update(`${address} ${integrity}`).digest("hex");
  const folder = path.join(downloads, "unpacked", key);
  if (!fs.existsSync(folder) && !unpacking.has(key)) {
    const partial = fs.mkdtempSync(`${tree}-`);
    const unpack = async () => {
      await pacote.extract(address, partial);
      fs.mkdirSync(path.dirname(folder), { recursive: true });
      // Another process may have got there first.
      await fs.promises.rename(partial, folder).catch((error) => fs.existsSync(folder) || Promise.reject(error));
    };
    const forget = () => {
      unpacking.delete(key);
      fs.rmSync(partial, { recursive: true, force: true });
    };
    unpacking.set(key, unpack().finally(forget));
  }
  await unpacking.get(key);
  return folder;
}

/**
 * @param {string} from
 * @param {string} to
 */
function linkAll(from, to) {
  fs.mkdirSync(to, { recursive: true });
  for (const entry of fs.readdirSync(from, { withFileTypes: true })) {
    (entry.isDirectory() ? linkAll : fs.linkSync)(`${from}/${entry.name}`, `${to}/${entry.name}`);
  }
}

/** @param {() => void} check */
function passes(check) {
  try {
    check();
    return true;
  } catch {
    return false;
  }
}

/** @param {{ name: string, specs: string[], before: string | null, tree: string }} request */
async function install({ name, specs, before, tree }) {
  const arborist = new Arborist({ ...options, path: tree, before: before && new Date(before) });
  const root = await arborist.buildIdealTree({ add: specs, complete: true });
  /** @type {Node[]} */
  const nodes = [...root.inventory.values()]
    .filter((node) => node !== root && !node.inert && !node.dev)
    .filter((node) => !node.optional || passes(() => checkPlatform(node.package)))
    .toSorted((one, other) => one.location.length - other.location.length);
  const stray = nodes.find((node) => node.isLink || !LOCATION.test(node.location));
  if (stray) throw foreign(stray.location);

  const own = nodes.filter((node) => !node.inDepBundle);
  // All must have ended before the tree can be given up.
  const folders = await Promise.allSettled(own.map((node) => unpacked(node, tree)));
  const placed = own.filter((node, index) => {
    const folder = folders[index];
    if (folder.status === "rejected") {
      if (node.optional && ["E404", "ETARGET", "EFOREIGN"].includes(folder.reason.code)) return false;
      throw folder.reason;
    }
    fs.rmSync(node.path, { recursive: true, force: true });
    linkAll(folder.value, node.path);
    return true;
  });
  const withBins = placed.filter((node) => node.package.bin);
  await Promise.allSettled(withBins.map((node) => binLinks({ path: node.path, pkg: node.package, force: true })));

  const main = root.children.get(name);
  const fits = (/** @type {Node} */ node) => passes(() => checkEngine(node.package, null, process.version));
  return {
    version: main.version,
    bins: main.package.bin ?? {},
    packages: nodes.filter((node) => node !== main && node.version).map((node) => [node.packageName, node.version]),
    fits_runtime: nodes.every((node) => node.optional || fits(node)),
  };
}

/** @param {{ name: string }} request */
async function releases({ name }) {
  packuments.delete(name);
  /** @type {Packument} */
  const { versions = {}, time = {} } = await pacote.packument(name, { ...options, preferOnline: true });
  const listed = Object.entries(versions).map(([version, { deprecated, dist }]) => ({
    version,
    time: typeof time[version] === "string" ? time[version] : null,
    deprecated: Boolean(deprecated),
    checksum: dist?.integrity ?? (dist?.shasum ? `sha1:${dist.shasum}` : null),
  }));
  return { listed, unpublished: Object.keys(time).filter((version) => /^\d/.test(version) && !versions[version]) };
}

/** @param {string} line */
async function answer(line) {
  const request = JSON.parse(line);
  const reply = await (request.tree ? install : releases)(request).then(
    (done) => ({ done }),
    (error) => ({ code: String(error.code ?? ""), message: String(error.message) }),
  );
  const full = process.memoryUsage().heapUsed > MOST_HEAP;
  process.stdout.write(`${JSON.stringify({ id: request.id, full, ...reply })}\n`);
}

const input = readline.createInterface({ input: process.stdin });
input.on("close", () => process.exit());
input.once("line", (line) => {
  const { settings, variables } = JSON.parse(line);
  Object.assign(process.env, variables);
  options = {
    ...settings,
    cache: path.join(downloads, "npm"),
    fullMetadata: true,
    ignoreScripts: true,
    git: "false",
    nodeVersion: process.version,
    npmVersion,
    timeout: 60_000,
    maxSockets: 15,
    retry: { retries: 2, minTimeout: 500, maxTimeout: 4000 },
  };
  input.on("line", answer);
});
