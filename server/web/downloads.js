/** Links to a job's files. */
import { jobPath, request, token } from "./api.js";
import { element, labelled, problemBox, row } from "./dom.js";
/** @import {Job} from "./api.js" */

/** @param {Job} job */
export function downloadLinks(job) {
  const problem = problemBox();

  /** A link cannot send the token, so with one the file comes by way of memory.
   * @param {HTMLAnchorElement} link */
  async function saveWithToken({ href, download }) {
    problem.clear();
    const copy = URL.createObjectURL(await (await request(href)).blob());
    element("a", { href: copy, download }).click();
    setTimeout(() => URL.revokeObjectURL(copy), 60_000);
  }

  /** @param {string} file */
  function link(file) {
    const href = `${jobPath(job.id)}/${file}`;
    const node = element("a", { href, download: `${job.id}-${file}` }, file);
    node.onclick = (event) => {
      if (!token()) return;
      event.preventDefault();
      saveWithToken(node).catch(problem.show);
    };
    return node;
  }

  const ofChain = link("draws.stan.csv");
  const chain = element("select", { onchange: pointAtChain });
  for (let number = 1; number <= job.spec.chains; number++) chain.add(new Option(`${number}`));
  function pointAtChain() {
    ofChain.search = `chain=${chain.value}`;
    ofChain.download = `${job.id}-${chain.value}.stan.csv`;
  }
  pointAtChain();

  const summaries = job.summary ? ["summary.csv", "summary.txt"] : [];
  const files = row(...[...summaries, "draws.csv", "draws.json", "draws.npy"].map(link));
  files.append(row(ofChain, labelled("of chain", chain)));
  files.classList.add("files");
  return [files, problem.node];
}
