/** Picks the page from the address: #/, #/new or #/jobs/ID. */
import { jobPage } from "./job.js";
import { listPage } from "./list.js";
import { submitPage } from "./submit.js";

const main = /** @type {HTMLElement} */ (document.querySelector("main"));
let leaving = new AbortController();

function route() {
  leaving.abort();
  leaving = new AbortController();
  const [, page, id] = location.hash.split("/");
  const current = page === "new" ? "#/new" : id ? "" : "#/";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.getAttribute("href") === current ? "page" : null;
  }
  if (page === "jobs" && id) jobPage(main, leaving.signal, id);
  else if (page === "new") submitPage(main, leaving.signal);
  else listPage(main, leaving.signal);
}

addEventListener("hashchange", () => {
  route();
  scrollTo(0, 0);
  main.focus({ preventScroll: true });
});
route();
