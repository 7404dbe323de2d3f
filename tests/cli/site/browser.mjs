// Uses the site at $SITE as a reader would. browser.rs has made it from `small_record` and `add_hostile`.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { createRequire } from "node:module";
import { test } from "node:test";

const require = createRequire(import.meta.url);
const site = process.env.SITE;
const browser = await require("playwright-core").chromium.launch({
  executablePath: execFileSync("sh", ["-c", "command -v chromium"], { encoding: "utf8" }).trim(),
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});

/** A test with a page of its own, which must log no error and ask for nothing outside the site. */
function reading(name, options, use) {
  return test(name, async () => {
    const [page, faults] = [await browser.newPage(options), []];
    page.setDefaultTimeout(60_000);
    page.on("console", (message) => message.type() === "error" && faults.push(message.text()));
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("request", (request) => request.url().startsWith(site) || faults.push(request.url()));
    await page.goto(site);
    await use(page, faults);
    assert.deepEqual(faults, []);
    await page.close();
  });
}

const shownServers = (page) => page.locator(".change:visible h3").allInnerTexts();
const paper = (page) => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
const pages = new Set([`${site}index.html`]);

await reading("every page fits a small phone, and runs none of a server's text", { viewport: { width: 320, height: 640 } }, async (page) => {
  for (const url of pages) {
    await page.goto(url);
    const seen = await page.evaluate(() => {
      document.querySelectorAll("details").forEach((details) => (details.open = true));
      const { scrollWidth, clientWidth } = document.documentElement;
      const strays = document.querySelectorAll("main :is(script, img)").length;
      return { state: { ran: "ran" in window, strays, sideways: scrollWidth > clientWidth }, links: [...document.links].map((link) => link.href) };
    });
    assert.deepEqual(seen.state, { ran: false, strays: 0, sideways: false }, url);
    seen.links.filter((link) => link.endsWith(".html")).forEach((link) => pages.add(link));
  }
  assert.ok(pages.size > 40);
});

for (const colorScheme of ["light", "dark"]) {
  await reading(`axe finds no fault in any kind of page, in ${colorScheme}`, { colorScheme }, async (page) => {
    const kinds = new Map([...pages].map((url) => [url.replace(/\/[0-9a-f]{2}\/\w+|\d+|(?<=labels\/)(?!index)\w+/g, ""), url]));
    for (const url of kinds.values()) {
      await page.goto(url);
      await page.evaluate(require("axe-core").source);
      const { violations } = await page.evaluate(() => window.axe.run({ preload: false }));
      assert.deepEqual(violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`)), [], url);
    }
  });
}

await reading("the policy stops an inline script, were one to get in", {}, async (page, faults) => {
  await page.route("**/coverage.html", async (route) => {
    const html = await (await route.fetch()).text();
    await route.fulfill({ contentType: "text/html", body: html.replace("</main>", "<script>window.ran=1</script></main>") });
  });
  await page.goto(`${site}coverage.html`);
  assert.equal(await page.evaluate(() => "ran" in window), false);
  assert.match(faults.pop(), /Content Security Policy/);
});

await reading("the keyboard gets from the front page to a word diff", {}, async (page) => {
  for (const key of ["Tab", "Enter", "Tab", ..."WEATHER", "Enter"]) await page.keyboard.press(key);
  await page.getByText("1 server matches").waitFor();
  await page.getByLabel("Name or address").press("Tab");
  await page.keyboard.press("Enter");
  await page.getByRole("heading", { name: "Timeline" }).waitFor();
  assert.deepEqual(await page.locator("ins").allInnerTexts(), ["towns", "125"]);
});

await reading("a search shows a hostile name as text", {}, async (page) => {
  await page.goto(`${site}servers/index.html?q=hostile`);
  await page.getByText("1 server matches").waitFor();
  assert.match(await page.locator("#servers a").innerText(), /<script>window.ran=1<\/script>.*<U\+202E>/);
});

await reading("arrow keys read out a chart", {}, async (page) => {
  await page.locator(".chart > svg").focus();
  await page.keyboard.press("Home");
  assert.equal(await page.locator("output").innerText(), "2 Sep 2026: 0 directive increase, 0 other, 1 numbers only");
  await page.keyboard.press("ArrowRight");
  assert.match(await page.locator("output").innerText(), /^3 Sep 2026: 1 directive increase/);
});

await reading("filters narrow the changes, and are kept in the address", {}, async (page) => {
  await page.goto(`${site}changes/index.html`);
  assert.equal((await shownServers(page)).length, 5);
  await page.getByLabel("Kind").selectOption("npm");
  assert.deepEqual(await shownServers(page), ["npm:weather", "npm:weather"]);
  await page.getByLabel("Hide numbers").check();
  await page.reload();
  assert.deepEqual(await page.locator("ins:visible").allInnerTexts(), ["towns"]);
  await page.goto(`${site}changes/index.html?label=directive_increase&q=NOTE+first`);
  assert.deepEqual(await shownServers(page), ["notes"]);
  assert.equal(await page.getByRole("status").innerText(), "1 of the 5 on this page match");
});

await reading("the theme follows the system until one is chosen", { colorScheme: "dark" }, async (page) => {
  const dark = await paper(page);
  await page.getByRole("button", { name: "Dark theme", pressed: true }).press("Space");
  await page.goto(`${site}data.html`);
  assert.deepEqual([dark, await paper(page)], ["rgb(20, 23, 26)", "rgb(251, 249, 244)"]);
  assert.ok((await page.locator("pre").first().innerText()).startsWith(`tooltrail pull ${site} `));
});

await reading("without scripts a server can still be found", { javaScriptEnabled: false }, async (page) => {
  for (const name of ["Servers", "List 1", "steady"]) await page.getByRole("link", { name, exact: true }).click();
  await page.getByText("No change has been seen since").waitFor();
  assert.equal(await page.getByRole("button").count(), 0);
});

await browser.close();
