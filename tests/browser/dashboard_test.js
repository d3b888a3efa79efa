/** The dashboard, as a person uses it. */
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startBrowser, startDaemon } from "./harness.js";
/** @import {BrowserContextOptions, Page} from "playwright-core" */
/** @import {TestContext} from "node:test" */

const daemon = await startDaemon();
const browser = await startBrowser();
after(() => browser.close().then(daemon.stop));

const NORMAL = { model: { name: "normal" }, seed: 1 };
const ENDLESS = { ...NORMAL, draws: 1e6, thin: 1000 };

/**
 * Fails the test on an exception in the page, a breach of its policy, or a request to elsewhere.
 * @param {TestContext} t @param {string} hash @param {BrowserContextOptions} [options]
 */
async function open(t, hash, options, url = daemon.url) {
  const page = await browser.newPage(options);
  page.setDefaultTimeout(60_000);
  /** @type {string[]} */
  const faults = [];
  page.on("pageerror", (error) => faults.push(`${error}`));
  page.on(
    "console",
    (line) => /Security Policy|Trusted/.test(line.text()) && faults.push(line.text()),
  );
  page.on("request", (sent) => new URL(sent.url()).origin !== url && faults.push(sent.url()));
  t.after(() => page.close().then(() => assert.deepEqual(faults, [])));
  await page.goto(`${url}/#/${hash}`);
  return page;
}

/** @param {Page} page @param {string} name */
const press = (page, name) => page.getByRole("button", { name, exact: true }).last().click();
/** @param {Page} page @param {string} name */
const field = (page, name) => page.getByLabel(name, { exact: true });
/** @param {Page} page @param {string} state */
const reaches = (page, state) => page.locator(`main .badge.${state}`).first().waitFor();
/** @param {Page} page */
const shownId = (page) => page.url().split("/").at(-1);

/** @param {Page} page @param {() => Promise<unknown>} act */
async function download(page, act) {
  const [file] = await Promise.all([page.waitForEvent("download"), act()]);
  return readFileSync(await file.path(), "latin1");
}

/** Waits until an image has been decoded, and gives its address. @param {Page} page @param {string} alt */
async function picture(page, alt, unlike = "") {
  const image = page.locator(`img[alt^="${alt}"]:not([src="${unlike}"])`);
  await image.waitFor();
  const found = await page.waitForFunction(
    (node) => {
      const { complete, naturalWidth, src } = /** @type {HTMLImageElement} */ (node);
      return complete && naturalWidth > 0 && src;
    },
    await image.elementHandle(),
  );
  return `${await found.jsonValue()}`;
}

/** @param {Page} page @param {string} name */
function selection(page, name) {
  return page
    .getByRole("textbox", { name })
    .evaluate((/** @type {HTMLTextAreaElement} */ area) =>
      area.value.slice(area.selectionStart, area.selectionEnd),
    );
}

test("an example runs, and every plot opens", async (t) => {
  const page = await open(t, "");
  await page.getByRole("link", { name: "Submit one" }).click();
  await page.getByLabel("Start from").selectOption({ label: "Eight schools" });
  await page.getByLabel("Command").getByText("theta").waitFor();
  await press(page, "Run");
  await reaches(page, "done");
  const mean = await page
    .getByRole("row", { name: "Plot mu" })
    .getByRole("cell")
    .nth(1)
    .innerText();
  assert.ok(Math.abs(Number(mean) - 4.4) < 0.4, mean);

  const saved = () => download(page, () => page.getByText("Save as SVG").click());
  let shown = "";
  for (const kind of ["Histogram", "Autocorrelation", "Scatter", "Corner", "Rank", "Trace"]) {
    await press(page, kind);
    shown = await picture(page, `${kind} plot`);
    assert.match(await saved(), new RegExp(`<title>${kind}[^]*>tau<`));
  }
  await field(page, "Plot theta[3]").check();
  shown = await picture(page, "Trace plot", shown);
  await page.getByRole("combobox", { name: "Variables" }).fill("lp__");
  await press(page, "Add");
  await picture(page, "Trace plot", shown);
  assert.deepEqual((await saved()).match(/(?<="bold">)[^<]+/g), ["theta[3]", "lp__"]);
  await press(page, "Remove theta[3]");
  assert.equal(await field(page, "Plot theta[3]").isChecked(), false);
});

test("a submitted job is seen to move, and is cancelled", async (t) => {
  const page = await open(t, "new");
  await page.getByLabel("Start from").selectOption("builtin:normal");
  await page.getByLabel("Command").getByText('"normal"').waitFor();
  await field(page, "Label").fill("moving");
  await field(page, "Draws").fill(`${ENDLESS.draws}`);
  await field(page, "Other settings").fill(`{"thin": ${ENDLESS.thin}}`);
  await press(page, "Run");
  await reaches(page, "running");
  await page.getByText(/% ?, .* left/).waitFor();
  const bar = await field(page, "Draws of chain 1").getAttribute("value");
  await field(page, "Draws of chain 1")
    .and(page.locator(`:not([value="${bar}"])`))
    .waitFor();
  for (const alt of ["Log density", "Trace plot"])
    await picture(page, alt, await picture(page, alt));
  await page.locator('datalist option:text-is("x")').waitFor({ state: "attached" });

  await page.getByRole("link", { name: "Jobs" }).click();
  await page
    .getByRole("listitem")
    .filter({ hasText: /moving.*running.*left/ })
    .getByRole("link")
    .click();
  await press(page, "Cancel");
  await reaches(page, "cancelled");
  await field(page, "Plot x").waitFor();
  assert.equal((await daemon.call(`/v1/jobs/${shownId(page)}`)).state, "cancelled");
});

test("a job is extended, downloaded and deleted", async (t) => {
  const { id } = await daemon.fit({ ...NORMAL, draws: 20, label: "short" });
  const page = await open(t, `jobs/${id}`);
  await page.locator(".advice").filter({ hasText: "low ess" }).waitFor();
  await press(page, "Extend");
  await field(page, "More draws a chain").fill("1980");
  await press(page, "Extend");
  await reaches(page, "ok");
  await page.getByText("4 × 2,000 draws").waitFor();

  /** @param {string} name */
  const file = (name) => download(page, () => page.getByRole("link", { name }).click());
  assert.equal((await file("draws.csv")).trim().split("\n").length, 8001);
  assert.match(await file("summary.csv"), /^name,kind/);
  assert.match(await file("draws.npy"), /^\x93NUMPY/);
  await page.getByRole("combobox", { name: "of chain" }).selectOption("3");
  assert.match(await file("draws.stan.csv"), /^#\s+id = 3/m);

  await press(page, "Delete");
  await press(page, "Back");
  await daemon.call(`/v1/jobs/${id}`);
  await press(page, "Delete");
  await press(page, "Delete");
  await page.getByRole("heading", { name: "Jobs" }).waitFor();
  await assert.rejects(daemon.call(`/v1/jobs/${id}`), /not_found/);
});

test("users' HTML shows as text, and the curl command makes the same job", async (t) => {
  const html = `<img src=x onerror="alert('$HOME')"><b>bold</b>`;
  const table = join(daemon.folder, "it's; a,table.csv");
  writeFileSync(table, `y,shop\n1,<b>north</b>\n2,<b>north</b>\n7,south\n8,south\n`);
  const page = await open(t, "new");
  await field(page, "Stan program").fill(`
    data { int N; int J; vector[N] y; array[N] int<lower=1, upper=J> shop; }
    transformed data { print("<b>printed</b>"); }
    parameters { vector[J] mu; }
    model { y' ~ normal(mu[shop], 1); }`);
  await field(page, "JSON or CSV file").setInputFiles(table);
  await field(page, "Label").fill(html);
  await field(page, "Seed").fill("5");
  const command = await field(page, "Command").innerText();
  await press(page, "Run");
  await page.getByRole("row", { name: "Plot mu[1]" }).getByText("<b>north</b>").waitFor();
  assert.equal(await page.getByRole("heading", { level: 1 }).innerText(), html);
  await page.getByText("Printed output").click();
  await page.getByText(/^<b>printed/).waitFor();
  assert.equal(await page.locator("main b, main img[src=x]").count(), 0);

  const env = { PATH: process.env.PATH };
  const reply = execFileSync("sh", ["-c", command], { cwd: daemon.folder, env, stdio: "pipe" });
  const [ours, curls] = await Promise.all(
    [shownId(page), JSON.parse(`${reply}`).id].map((id) => daemon.call(`/v1/jobs/${id}?wait=60`)),
  );
  assert.deepEqual([curls.spec, curls.summary], [ours.spec, ours.summary]);

  await page.getByRole("link", { name: "Jobs" }).click();
  await page.getByRole("link", { name: html }).first().waitFor();
  assert.equal(await page.locator("main b, main img").count(), 0);
});

test("errors point at their line", async (t) => {
  const page = await open(t, "new");
  /** @param {RegExp} words */
  const refused = (words) =>
    press(page, "Run").then(() => page.getByRole("alert").getByText(words).waitFor());
  const program = "data {\n  real y;\n}\nparameters { real x; }\nmodel {\n  y ~ normel(x, 1);\n}";
  await field(page, "Stan program").fill(program);
  await refused(/did you mean 'normal'/);
  assert.equal(await selection(page, "Stan program"), "normel(x, 1);");
  assert.equal((await page.locator(".editor mark").innerText()).trim(), "6");

  await field(page, "Stan program").fill(program.replace("normel", "normal"));
  const data = page.getByRole("textbox", { name: "Data" });
  await data.fill('{\n  "y": oops\n}');
  await refused(/Data: line 2, column 8/);
  assert.equal(await selection(page, "Data"), "oops");
  await data.fill('{\n  "y": [1, 2]}');
  await refused(/real y/);
  assert.equal(await selection(page, "Data"), '"y": [1, 2]}');
  await data.fill('{"y": 1}');
  await field(page, "Other settings").fill('{"thinn": 2}');
  await refused(/did you mean 'thin'/);

  await field(page, "Other settings").fill("");
  await field(page, "Stan program").fill('transformed data { reject("<b>no</b>"); }');
  await press(page, "Run");
  await reaches(page, "failed");
  await page.locator(".problem").getByText("<b>no</b>").waitFor();
});

test("10,000 rows can be sorted, paged and filtered", async (t) => {
  const stan = `parameters { real a; } model { a ~ std_normal(); }
    generated quantities { vector[9999] g = linspaced_vector(9999, 1, 9999) + a / 100; }`;
  const { id } = await daemon.fit({ model: { stan }, chains: 1, draws: 20, seed: 1 });
  const page = await open(t, `jobs/${id}`);
  const first = () =>
    page.getByRole("table", { name: "Summary" }).locator("td").first().innerText();
  await page.getByText("1–20 of 10,000").waitFor();
  await press(page, "Mean");
  await press(page, "Mean");
  assert.equal(await first(), "g[9999]");
  await press(page, "Next");
  assert.equal(await first(), "g[9979]");
  await field(page, "Filter").fill("g[123");
  await page.getByText("1–11 of 11").waitFor();
  assert.equal(await first(), "g[1239]");
});

test("the keyboard is enough to submit a job and change its plot", async (t) => {
  const page = await open(t, "");
  /** @param {import("playwright-core").Locator} target */
  async function tabTo(target) {
    for (
      let presses = 0;
      await target.evaluate((node) => node !== document.activeElement);
      presses++
    ) {
      assert.ok(presses < 40);
      await page.keyboard.press("Tab");
    }
  }
  await tabTo(page.getByRole("link", { name: "New job" }));
  await page.keyboard.press("Enter");
  await tabTo(field(page, "Stan program"));
  await page.keyboard.insertText("parameters { real x; } model { x ~ std_normal(); }");
  await tabTo(page.getByRole("button", { name: "Run" }));
  await page.keyboard.press("Enter");
  await reaches(page, "done");
  await tabTo(page.getByRole("button", { name: "Histogram" }));
  await page.keyboard.press("Space");
  await picture(page, "Histogram plot");
});

test("every page fits a dark phone", async (t) => {
  const { id } = await daemon.fit({ ...NORMAL, label: "long".repeat(40) });
  const page = await open(t, "", { viewport: { width: 340, height: 700 }, colorScheme: "dark" });
  const landmarks = { "": "li", new: "optgroup", [`jobs/${id}`]: ".plot img[src]" };
  for (const [hash, landmark] of Object.entries(landmarks)) {
    await page.goto(`${daemon.url}/#/${hash}`);
    await page.locator(landmark).first().waitFor({ state: "attached" });
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 340, hash);
  }
  await picture(page, "Trace plot");
  const [width, red] = await page
    .getByAltText("Trace plot")
    .evaluate((/** @type {HTMLImageElement} */ image) => {
      const ground = getComputedStyle(document.body).backgroundColor;
      return [image.naturalWidth, parseInt(ground.slice("rgb(".length))];
    });
  assert.ok(width < 340 && red < 50, `${width} ${red}`);
});

test("the token is asked for, and reaches plots and downloads", async (t) => {
  const guarded = await startDaemon("open-sesame");
  const { id } = await guarded.fit(NORMAL);
  const page = await open(t, `jobs/${id}`, {}, guarded.url);
  t.after(guarded.stop);
  await field(page, "Token").fill("wrong");
  await page.keyboard.press("Enter");
  await page.getByText("That token was refused.").waitFor();
  await field(page, "Token").fill("open-sesame");
  await page.keyboard.press("Enter");
  await picture(page, "Trace plot");
  await page.reload();
  assert.match(await download(page, () => page.getByText("summary.txt").click()), /verdict: /);
  await page.getByRole("link", { name: "New job" }).click();
  assert.match(await field(page, "Command").innerText(), /Bearer \$MCMCD_TOKEN/);
});
