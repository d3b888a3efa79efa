/** The list of jobs. */
import { hasEnded, json, poll, progressReader } from "./api.js";
import { badge, button, element, fill, hint, labelled, problemBox, row } from "./dom.js";
import { jobOutline, jobTitle, moment, progressWords, timeTaken } from "./format.js";
/** @import {Job} from "./api.js" */

const STATES = ["queued", "running", "done", "failed", "cancelled", "timed_out"];
const PAGE_JOBS = 25;

/** A job's line is updated in place, so that its link keeps the focus. @param {Job} first */
function jobLine(first) {
  const [about, state] = [hint(), row()];
  const bar = element("progress", { value: 0, "aria-label": "Progress" });
  const words = element("span", { className: "hint" });
  const link = element("a", { href: `#/jobs/${first.id}` }, jobTitle(first));
  const readProgress = progressReader(first.id);
  return {
    node: element("li", {}, element("div", {}, link, about), state, element("div", {}, bar, words)),
    /** @param {Job} job @param {AbortSignal} signal */
    async update(job, signal) {
      fill(about, `${jobOutline(job)} · ${moment(job.created_at)}`);
      fill(state, badge(job.state), job.verdict && badge(job.verdict));
      bar.hidden = hasEnded(job);
      if (job.state !== "running") return fill(words, timeTaken(job) && `Ran ${timeTaken(job)}`);
      // A job that was deleted just now is gone from the next list.
      const progress = await readProgress(signal).catch(() => null);
      if (!progress) return;
      bar.value = progress.fraction;
      fill(words, progressWords(progress));
    },
  };
}

/** @param {HTMLElement} main @param {AbortSignal} signal */
export function listPage(main, signal) {
  /** @type {Map<string, ReturnType<typeof jobLine>>} */
  let lines = new Map();
  /** The cursor of each page after the first, up to this one. @type {string[]} */
  const trail = [];
  let next = "";

  const problem = problemBox();
  const list = element("ul", { className: "jobs", "aria-label": "Jobs" });
  const empty = hint("No jobs here. ", element("a", { href: "#/new" }, "Submit one"), ".");
  const filter = element("select", { onchange: () => turn(() => trail.splice(0)) });
  filter.append(new Option("any", ""), ...STATES.map((s) => new Option(s.replace("_", " "), s)));
  const newer = button("Newer", () => turn(() => trail.pop()));
  const older = button("Older", () => turn(() => trail.at(-1) === next || trail.push(next)));
  const pager = row(newer, older);
  empty.hidden = pager.hidden = true;

  function path() {
    const state = filter.value && `&state=${filter.value}`;
    return `v1/jobs?limit=${PAGE_JOBS}${state}${trail.length ? `&after=${trail.at(-1)}` : ""}`;
  }

  async function refresh() {
    const asked = path();
    /** @type {{jobs: Job[], next: string | null}} */
    const page = await json(asked, { signal });
    if (asked !== path()) return;
    const before = lines;
    lines = new Map(page.jobs.map((job) => [job.id, before.get(job.id) ?? jobLine(job)]));
    for (const [id, line] of before) if (!lines.has(id)) line.node.remove();
    [...lines.values()].forEach(({ node }, place) => {
      if (list.children[place] !== node) list.insertBefore(node, list.children[place] ?? null);
    });
    next = page.next ?? "";
    older.disabled = !next;
    newer.disabled = trail.length === 0;
    pager.hidden = older.disabled && newer.disabled;
    empty.hidden = lines.size > 0;
    await Promise.all(page.jobs.map((job) => lines.get(job.id)?.update(job, signal)));
  }

  /** @param {() => unknown} change */
  function turn(change) {
    change();
    refresh().catch(problem.show);
  }

  document.title = "Jobs · mcmcd";
  const top = element("div", { className: "top" }, element("h1", {}, "Jobs"));
  top.append(labelled("State", filter));
  fill(main, top, problem.node, list, empty, pager);
  poll(signal, () => 1000, problem, refresh);
}
