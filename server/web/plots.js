/** The server's plots, and the choice of what they show. */
import { jobPath, request } from "./api.js";
import { button, element, fill, hint, labelled, problemBox, row } from "./dom.js";

const KINDS = {
  trace: ["Trace", "Chains that have converged overlap, with no trend and no flat stretch."],
  histogram: ["Histogram", "A model with one parameter also has its exact density drawn."],
  acf: ["Autocorrelation", "The sooner it falls to zero, the more each draw is worth."],
  scatter: ["Scatter", "Divergences that gather in one place show where the sampler fails."],
  corner: ["Corner", "Look for ridges, funnels and separate modes."],
  rank: ["Rank", "Chains that agree all stay near 1."],
};
const MOST_SUGGESTIONS = 100;

/**
 * A plot drawn to the width that it has. It is fetched, since an image cannot send the token.
 * @param {AbortSignal} signal
 * @param {() => {path: string, alt: string, variables?: string}} describe
 */
export function plotView(signal, describe) {
  const image = element("img", { alt: "", hidden: true });
  const problem = problemBox();
  const node = element("div", { className: "plot" }, problem.node, image);
  const fitting = () => Math.min(Math.max(node.clientWidth, 280), 2000);
  let [width, isLoading, isStale, quietUntil] = [0, false, false, 0];

  async function load() {
    const { path, alt, variables } = describe();
    width = fitting();
    const query = new URLSearchParams({ width: `${width}`, ...(variables && { variables }) });
    const svg = await (await request(`${path}?${query}`, { signal })).blob();
    URL.revokeObjectURL(image.src);
    Object.assign(image, { src: URL.createObjectURL(svg), alt, hidden: false });
    problem.clear();
  }

  async function refresh() {
    isStale = true;
    if (isLoading) return;
    for (isLoading = true; isStale && node.clientWidth > 0;) {
      isStale = false;
      const began = performance.now();
      await load().catch((error) => {
        image.hidden = true;
        problem.show(error);
      });
      quietUntil = performance.now() + Math.max(800, 5 * (performance.now() - began));
    }
    isLoading = false;
  }

  const observer = new ResizeObserver(() => width !== fitting() && refresh());
  observer.observe(node);
  signal.addEventListener("abort", () => {
    observer.disconnect();
    URL.revokeObjectURL(image.src);
  });
  return {
    node,
    image,
    refresh,
    /** For a running job. A slow plot is drawn less often, as it takes a worker from the chains. */
    tick: () => isLoading || performance.now() < quietUntil || refresh(),
  };
}

/** @param {string} id @param {AbortSignal} signal @param {() => void} onChoice */
export function plotsPanel(id, signal, onChoice) {
  /** @type {Set<string>} */
  const chosen = new Set();
  /** Whole variables, then their elements. @type {string[]} */
  let names = [];
  /** @type {keyof KINDS} */
  let kind = "trace";

  const view = plotView(signal, () => ({
    path: `${jobPath(id)}/plots/${kind}.svg`,
    alt: `${KINDS[kind][0]} plot`,
    variables: [...chosen].join(","),
  }));
  const [chips, advice] = [row(), hint()];
  const suggestions = element("datalist", { id: "variable-names" });
  const input = element("input", { oninput: suggest, autocapitalize: "off", spellcheck: false });
  input.setAttribute("list", suggestions.id);
  const kinds = /** @type {(keyof KINDS)[]} */ (Object.keys(KINDS));
  const tabs = kinds.map((name) => button(KINDS[name][0], () => ((kind = name), update())));

  function suggest() {
    const matches = names.filter((name) => name.startsWith(input.value) && !chosen.has(name));
    fill(suggestions, ...matches.slice(0, MOST_SUGGESTIONS).map((name) => new Option(name)));
  }

  /** @param {string} name */
  function chip(name) {
    const remove = button(`${name} ×`, () => (choose(name, false), onChoice(), input.focus()));
    return Object.assign(remove, { className: "chip", ariaLabel: `Remove ${name}` });
  }

  function update() {
    tabs.forEach((tab, place) => (tab.ariaPressed = `${kinds[place] === kind}`));
    fill(advice, KINDS[kind][1]);
    fill(chips, ...[...chosen].map(chip));
    input.placeholder = chosen.size ? "another" : "chosen for you";
    suggest();
    view.refresh();
  }

  /** @param {string} name @param {boolean} isWanted */
  function choose(name, isWanted) {
    if (isWanted) chosen.add(name);
    else chosen.delete(name);
    update();
  }

  const picker = element("form", { className: "row" }, labelled("Variables", input));
  picker.append(element("button", {}, "Add"), chips, suggestions);
  picker.onsubmit = (event) => {
    event.preventDefault();
    const name = input.value.trim();
    input.value = "";
    if (name) choose(name, true);
    onChoice();
  };
  const save = element("a", { href: "#", download: "" }, "Save as SVG");
  save.onclick = () => Object.assign(save, { href: view.image.src, download: `${kind}.svg` });
  update();

  const tabList = element("div", { className: "tabs", role: "group", ariaLabel: "Plot" }, ...tabs);
  const foot = element("div", { className: "top" }, advice, save);
  return {
    nodes: [element("div", { className: "top" }, tabList, picker), view.node, foot],
    view,
    chosen,
    choose,
    hasNames: () => names.length > 0,
    /** @param {string[]} elements */
    setNames(elements) {
      names = [...new Set([...elements.map((name) => name.split("[")[0]), ...elements, "lp__"])];
      suggest();
    },
  };
}
