// The theme switch, filters, search and chart readouts. Every page can be read without them.
// Text from a server only ever goes into `textContent`.
"use strict";

const MOST_RESULTS = 100;
const count = new Intl.NumberFormat("en").format;

/**
 * The first element that matches, which the page's template always has.
 * @template {Element} T
 * @param {ParentNode} parent
 * @param {string} selector
 * @param {new () => T} type
 * @returns {T}
 */
function find(parent, selector, type) {
  const found = parent.querySelector(selector);
  if (found instanceof type) return found;
  throw new Error(`the page has no ${selector}`);
}

/** @param {string} text */
const words = (text) => text.toLowerCase().split(/\s+/).filter(Boolean);

/**
 * Sets the theme. Storage may be forbidden, and then the choice lasts for one page.
 * @param {string} [chosen] without it, the one that was chosen last
 */
function setTheme(chosen) {
  try {
    if (chosen) localStorage.setItem("tooltrail-theme", chosen);
    chosen ??= localStorage.getItem("tooltrail-theme") ?? undefined;
  } catch {}
  if (chosen) document.documentElement.dataset.theme = chosen;
}

/** @param {HTMLButtonElement} button */
function themeSwitch(button) {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (document.documentElement.dataset.theme ?? (system.matches ? "dark" : "light")) === "dark";
  const show = () => button.setAttribute("aria-pressed", String(isDark()));
  button.addEventListener("click", () => {
    setTheme(isDark() ? "light" : "dark");
    show();
  });
  system.addEventListener("change", show);
  show();
}

/**
 * Keeps a form and the page's address in step, so that a filtered view can be linked to.
 * @param {HTMLFormElement} form
 * @param {(chosen: URLSearchParams) => void} apply
 */
function follow(form, apply) {
  const fields = [...form.elements].filter((field) => field instanceof HTMLInputElement || field instanceof HTMLSelectElement);
  const linked = new URLSearchParams(location.search);
  for (const field of fields) {
    if (field instanceof HTMLInputElement && field.type === "checkbox") field.checked = linked.has(field.name);
    else field.value = linked.get(field.name) ?? "";
  }
  const chosen = () => new URLSearchParams([...new FormData(form)].filter(([, value]) => value).map(([name, value]) => [name, String(value)]));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("input", () => {
    const query = chosen();
    apply(query);
    history.replaceState(null, "", query.size > 0 ? `?${query}` : location.pathname);
  });
  apply(chosen());
}

/** @param {HTMLFormElement} form */
function changeFilters(form) {
  const changes = [...document.querySelectorAll("li")]
    .filter((item) => item.matches(".change"))
    .map((item) => ({ item, labels: words(item.dataset.labels ?? ""), text: item.textContent.toLowerCase() }));
  follow(form, (chosen) => {
    const [wanted, label] = [words(chosen.get("q") ?? ""), chosen.get("label")];
    let shown = 0;
    for (const { item, labels, text } of changes) {
      const fits =
        wanted.every((word) => text.includes(word)) &&
        (label === null || labels.includes(label)) &&
        ["kind", "source"].every((name) => !chosen.has(name) || chosen.get(name) === item.dataset[name]) &&
        !(chosen.has("substantial") && "slight" in item.dataset);
      item.hidden = !fits;
      shown += Number(fits);
    }
    const all = count(changes.length);
    find(document, "#tally", HTMLElement).textContent =
      chosen.size === 0 ? `${all} on this page` : `${count(shown)} of the ${all} on this page match`;
  });
}

/** @typedef {[page: string, name: string, address: string, kind: string, changes: number, last: string, otherNames: string]} Server */

/** @param {HTMLFormElement} form */
function serverSearch(form) {
  const [rows, tally] = [find(document, "#servers tbody", HTMLElement), find(document, "#tally", HTMLElement)];
  const [firstRows, firstTally] = [[...rows.children], tally.textContent];
  const blank = find(document, "#row", HTMLTemplateElement).content;

  /** @param {Server} server */
  const row = ([page, name, address, kind, changes, last]) => {
    const made = document.importNode(blank, true);
    find(made, "a", HTMLAnchorElement).href = `./${page}`;
    const texts = [name, address === name ? "" : address, kind, count(changes), last];
    made.querySelectorAll("[data-text]").forEach((place, index) => (place.textContent = texts[index] ?? ""));
    return made;
  };
  const load = async () => {
    /** @type {Server[]} */
    const servers = await (await fetch("search.json")).json();
    return servers.map((server) => ({ server, text: [server[1], server[2], server[6]].join(" ").toLowerCase() }));
  };

  /** @type {ReturnType<typeof load> | undefined} */
  let index;
  let newest = 0;
  follow(form, async (chosen) => {
    const [wanted, turn] = [words(chosen.get("q") ?? ""), ++newest];
    if (wanted.length === 0) {
      rows.replaceChildren(...firstRows);
      tally.textContent = firstTally;
      return;
    }
    try {
      const servers = await (index ??= load());
      if (turn !== newest) return;
      const found = servers.filter(({ text }) => wanted.every((word) => text.includes(word))).map(({ server }) => server);
      const isExact = (/** @type {Server} */ server) => Number(server[1].toLowerCase() === wanted.join(" "));
      found.sort((one, other) => isExact(other) - isExact(one) || other[4] - one[4]);
      rows.replaceChildren(...found.slice(0, MOST_RESULTS).map(row));
      const matches = found.length === 1 ? "1 server matches" : `${count(found.length)} servers match`;
      tally.textContent = found.length > MOST_RESULTS ? `${matches}. These are the ${MOST_RESULTS} with the most changes.` : matches;
    } catch {
      index = undefined;
      tally.textContent = "The search index could not be loaded. The lists below have every server.";
    }
  });
}

/**
 * Reads out the bar under the pointer. The chart is one stop for the Tab key, and the arrow keys move within it.
 * @param {Element} chart
 */
function chartReadout(chart) {
  const [plot, readout] = [find(chart, "svg", SVGSVGElement), find(chart, "output", HTMLOutputElement)];
  const bars = [...plot.querySelectorAll(".bar")];
  let chosen = -1;
  /** @param {number} index */
  const choose = (index) => {
    bars[chosen]?.classList.remove("chosen");
    chosen = index;
    bars[chosen]?.classList.add("chosen");
    readout.textContent = bars[chosen]?.querySelector("title")?.textContent ?? "";
  };
  bars.forEach((bar, index) => bar.addEventListener("pointerenter", () => choose(index)));
  plot.tabIndex = 0;
  plot.addEventListener("focus", () => chosen < 0 && choose(bars.length - 1));
  plot.addEventListener("blur", () => choose(-1));
  plot.addEventListener("pointerleave", (event) => event.pointerType === "mouse" && choose(-1));
  plot.addEventListener("keydown", (event) => {
    const next = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: bars.length - 1 }[event.key];
    if (next === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    choose(Math.max(0, Math.min(next, bars.length - 1)));
  });
}

// Before the first paint, so that the wrong theme never flashes.
document.documentElement.classList.add("scripted");
setTheme();

document.addEventListener("DOMContentLoaded", () => {
  themeSwitch(find(document, "#theme", HTMLButtonElement));
  for (const example of document.querySelectorAll(".site-url")) example.textContent = new URL(".", location.href).href;
  document.querySelectorAll(".chart").forEach(chartReadout);
  for (const form of document.forms) {
    if (form.id === "filters") changeFilters(form);
    if (form.id === "search") serverSearch(form);
  }
});
