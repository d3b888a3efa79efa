/** One job: its progress, results and controls. */
import { hasEnded, jobPath, json, poll, progressReader, request } from "./api.js";
import { ask, badge, button, card, element, fill, headings, hint } from "./dom.js";
import { labelled, problemBox, row, scrollingTable, tableRow } from "./dom.js";
import { downloadLinks } from "./downloads.js";
import {
  count,
  jobOutline,
  jobTitle,
  moment,
  progressWords,
  rounded,
  timeTaken,
} from "./format.js";
import { plotView, plotsPanel } from "./plots.js";
import { summaryTable } from "./summary.js";
/** @import {ChainProgress, Job} from "./api.js" */

const CHAIN_HEADINGS = [
  "Chain",
  "Phase",
  "Iteration",
  "Draws",
  "Log density",
  "Step size",
  "Acceptance",
  "Divergences",
];

/** @param {ChainProgress} chain @param {number} wanted */
function chainRow(chain, wanted) {
  const ariaLabel = `Draws of chain ${chain.chain}`;
  const bar = element("progress", { max: wanted, value: chain.draws, ariaLabel });
  const divergences = count(chain.divergences);
  return tableRow(
    `${chain.chain}`,
    chain.phase,
    count(chain.iteration),
    element("span", { className: "meter" }, count(chain.draws), bar),
    rounded(chain.log_pdf, 10),
    rounded(chain.step_size),
    typeof chain.acceptance === "number" ? chain.acceptance.toFixed(2) : "–",
    chain.divergences > 0 ? element("mark", {}, divergences) : divergences,
  );
}

/** @param {Job} job */
function findings({ error, summary }) {
  const warnings = (summary?.warnings ?? []).map(({ code, message }) =>
    element("p", { className: "advice" }, element("strong", {}, code.replace("_", " ")), message),
  );
  return [error && element("div", { className: "problem" }, error.detail), ...warnings];
}

/** @param {Job} job @param {string} log */
function sources({ spec }, log) {
  /** @param {string} title @param {string | undefined} text */
  const folded = (title, text) =>
    text && element("details", {}, element("summary", {}, title), element("pre", {}, text));
  const settings = { ...spec, model: spec.model.stan ? undefined : spec.model };
  return [
    folded("Program", spec.model.stan),
    folded("Settings", JSON.stringify(settings, null, 2)),
    folded("Printed output", log),
  ];
}

/** @param {string} path @param {() => Job} job @param {() => Promise<void>} reload */
function jobControls(path, job, reload) {
  const problem = problemBox();
  /** @param {string} text @param {() => Promise<unknown>} act */
  const control = (text, act) => button(text, () => act().then(problem.clear, problem.show));

  const cancel = control("Cancel", () =>
    request(`${path}/cancel`, { method: "POST" }).then(reload),
  );
  const extend = control("Extend", async () => {
    const value = `${job().spec.draws}`;
    const input = element("input", { type: "number", min: "1", required: true, value });
    if (!(await ask("Extend this job", "Extend", labelled("More draws a chain", input)))) return;
    const body = JSON.stringify({ draws: input.valueAsNumber });
    await request(`${path}/extend`, { method: "POST", body }).then(reload);
  });
  const remove = control("Delete", async () => {
    const warning = hint("Its draws and its summary will be gone for good.");
    if (!(await ask("Delete this job?", "Delete", warning))) return;
    await request(path, { method: "DELETE" });
    location.hash = "#/";
  });
  remove.className = "danger";
  return { cancel, extend, remove, problem: problem.node };
}

/** @param {HTMLElement} main @param {AbortSignal} signal @param {string} id */
export function jobPage(main, signal, id) {
  const path = jobPath(id);
  const readProgress = progressReader(id);
  /** @type {Job} */
  let job;
  /** @type {ReturnType<typeof summaryTable> | undefined} */
  let table;
  let [loads, drawnBefore] = [0, -1];

  const problem = problemBox();
  const [title, about, status] = [element("h1"), hint(), row()];
  const [found, results, files] = [element("div"), element("div"), element("div")];
  const bar = element("progress", { value: 0, ariaLabel: "Progress" });
  const words = element("span");
  const meter = element("div", { className: "meter" }, bar, words);
  const chains = element("tbody");
  const controls = jobControls(path, () => job, reload);
  const plots = plotsPanel(id, signal, () => table?.redraw());
  const history = plotView(signal, () => ({
    path: `${path}/plots/progress.svg`,
    alt: "Log density, step size, acceptance and divergences by iteration",
  }));
  const chainTable = scrollingTable("Chains", headings(CHAIN_HEADINGS), chains);
  const chainsCard = card("Chains", meter, chainTable, history.node);
  const plotsCard = card("Plots", ...plots.nodes);
  const cards = element("div", {}, chainsCard, results, plotsCard);
  const buttons = row(controls.cancel, controls.extend, controls.remove);
  const top = element("div", { className: "top" }, element("div", {}, title, about), buttons);
  const page = element("div", { hidden: true }, top, status, controls.problem, found, cards, files);
  status.role = "status";

  /** @param {string} log */
  function showJob(log) {
    document.title = `${jobTitle(job)} · mcmcd`;
    fill(title, jobTitle(job));
    fill(about, `${jobOutline(job)} · seed ${job.spec.seed} · ${moment(job.created_at)} · ${id}`);
    const took = timeTaken(job) && element("span", { className: "hint" }, `Ran ${timeTaken(job)}`);
    const { parent } = job.spec;
    const origin =
      parent && element("a", { href: `#/jobs/${parent.id}` }, "Predicted from this fit");
    fill(status, badge(job.state), job.verdict && badge(job.verdict), took, origin);
    fill(found, ...findings(job));
    controls.cancel.hidden = meter.hidden = hasEnded(job);
    controls.extend.hidden = !hasEnded(job) || job.state === "failed" || Boolean(parent);
    table = job.summary ? summaryTable(job.summary.variables, job.spec.chains, plots) : undefined;
    fill(results, table && card("Summary", ...table.nodes));
    if (job.summary) plots.setNames(job.summary.variables.map(({ name }) => name));
    cards.hidden = job.state === "failed" && !job.summary;
    const downloads = !cards.hidden && card("Downloads", ...downloadLinks(job));
    fill(files, downloads, card("Request", ...sources(job, log)));
    // Results lead on a job that had ended already; cards never move under a reader.
    if (page.hidden && hasEnded(job)) cards.append(chainsCard);
    page.hidden = false;
  }

  async function showProgress() {
    const progress = await readProgress(signal);
    bar.value = progress.fraction;
    fill(words, progressWords(progress));
    fill(chains, ...progress.chains.map((chain) => chainRow(chain, job.spec.draws)));
    return progress;
  }

  async function reload() {
    const load = ++loads;
    const newest = await json(path, { signal });
    const log = await (await request(`${path}/log`, { signal })).text();
    if (load !== loads) return;
    const isRedrawn = !page.hidden; // else the plots load as they first get a width
    job = newest;
    showJob(log);
    if (isRedrawn) [history, plots.view].forEach((view) => view.refresh());
    await showProgress();
  }

  async function follow() {
    if (!job) return reload();
    const progress = await showProgress();
    const drawn = progress.chains.reduce((total, chain) => total + chain.draws, 0);
    // Another client may have extended it; and a large job's summary follows its end.
    const changed = drawn !== drawnBefore || (drawn > 0 && !job.summary && job.state !== "failed");
    const isNews = progress.state !== job.state || (hasEnded(job) && drawnBefore >= 0 && changed);
    drawnBefore = drawn;
    if (isNews) return reload();
    if (job.state !== "running") return;
    history.tick();
    plots.view.tick();
    if (drawn > 0 && !plots.hasNames()) {
      const { variables } = await json(`${path}/draws.json?chain=1&limit=1`, { signal });
      plots.setNames(variables);
    }
  }

  fill(main, problem.node, page);
  poll(signal, () => (job && hasEnded(job) ? 1500 : 400), problem, follow);
}
