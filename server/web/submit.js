/** The page that submits a job. */
import { ApiError, json, token } from "./api.js";
import { curlCommand, requestBody } from "./curl.js";
import { button, card, element, fill, hint, labelled, problemBox, row } from "./dom.js";
import { editor } from "./editor.js";

/**
 * @typedef {{name: string, type: string, description: string, default?: unknown}} Datum
 * @typedef {{name: string, description: string, data: Datum[]}} Builtin
 * @typedef {{model: {name?: string, stan?: string}, data?: object, label?: string}
 *   & Record<string, unknown>} Example
 */

const METHODS = { nuts: "NUTS", hmc: "HMC", mh: "Metropolis-Hastings", slice: "Slice" };

/** JSON with a line for each key. @param {object} value */
function byLines(value) {
  const lines = Object.entries(value).map(([key, item]) => `  "${key}": ${JSON.stringify(item)}`);
  return lines.length ? `{\n${lines.join(",\n")}\n}` : "";
}

/** A fault in one of the page's own editors. */
class EditorError extends Error {
  /** @param {ReturnType<typeof editor>} place @param {string} message */
  constructor(place, message) {
    super(`${place.input.ariaLabel}: ${message}`);
    this.place = place;
    // Browsers word the place differently, and may give none.
    const [, line = 0, column = 1] = /line (\d+),? column (\d+)/.exec(message) ?? [];
    this.line = Number(line);
    this.column = Number(column);
  }
}

/** @param {ReturnType<typeof editor>} place @returns {Record<string, unknown>} */
function readObject(place) {
  try {
    const value = JSON.parse(place.input.value.trim() ? place.input.value : "{}");
    if (value?.constructor === Object) return value;
  } catch (error) {
    throw new EditorError(place, /** @type {Error} */ (error).message);
  }
  throw new EditorError(place, "this must be a JSON object");
}

function settingsFields() {
  /** @param {string} placeholder @param {number} min */
  const whole = (placeholder, min) =>
    element("input", { type: "number", placeholder, min: `${min}` });
  const numbers = {
    chains: whole("4", 1),
    draws: whole("1000", 1),
    warmup: whole("auto", 0),
    seed: whole("random", 0),
  };
  const label = element("input");
  const method = element("select");
  method.append(...Object.entries(METHODS).map(([value, text]) => new Option(text, value)));
  const more = editor("Other settings", 4);
  more.input.placeholder = `{\n  "sampler": {"max_depth": 12},\n  "columns": {"y": "sales"}\n}`;
  const titles = ["Chains", "Draws", "Warm-up", "Seed"];
  const fields = Object.values(numbers).map((input, place) => labelled(titles[place], input));
  return {
    nodes: [
      element(
        "div",
        { className: "fields" },
        labelled("Label", label),
        labelled("Sampler", method),
        ...fields,
      ),
      hint("Other settings, as JSON"),
      more.node,
    ],
    /** @param {Record<string, unknown>} job */
    set(job) {
      const { label: text = "", sampler, ...rest } = job;
      const { method: name = "nuts", ...tuning } = /** @type {{method?: string}} */ (sampler ?? {});
      label.value = `${text}`;
      method.value = name;
      for (const [key, input] of Object.entries(numbers)) {
        input.value = `${rest[key] ?? ""}`;
        delete rest[key];
      }
      more.set(byLines(Object.keys(tuning).length ? { sampler: tuning, ...rest } : rest));
    },
    get() {
      const job = readObject(more);
      if (label.value) job.label = label.value;
      for (const [key, input] of Object.entries(numbers)) {
        if (input.value) job[key] = input.valueAsNumber;
      }
      if (method.value !== "nuts") job.sampler = { method: method.value, ...(job.sampler ?? {}) };
      return job;
    },
  };
}

/** @param {HTMLElement} main @param {AbortSignal} signal */
export function submitPage(main, signal) {
  /** @type {Builtin[]} */
  let builtins = [];
  /** @type {Example[]} */
  let examples = [];
  /** The built-in whose program is showing, until that is edited. @type {Builtin | undefined} */
  let builtin;
  let dataLine = 0;

  const problem = problemBox();
  const source = element("select", { onchange: () => choose().catch(problem.show) });
  source.add(new Option("Your own Stan program", ""));
  const [program, data] = [editor("Stan program", 16), editor("Data", 6)];
  program.input.placeholder = "parameters {\n  real x;\n}\nmodel {\n  x ~ normal(0, 1);\n}";
  data.input.placeholder = `{"N": 3, "y": [1, 0, 1]}`;
  const file = element("input", { type: "file", accept: ".json,.csv,.tsv,.txt" });
  const detach = button("Remove file", () => ((file.value = ""), update(), file.focus()));
  const [about, needs] = [hint(), element("dl")];
  const settings = settingsFields();
  const command = element("pre", { className: "command", tabIndex: 0, ariaLabel: "Command" });
  const copy = button("Copy", () => navigator.clipboard.writeText(command.textContent ?? ""));
  copy.hidden = !navigator.clipboard; // there is none on plain HTTP beyond loopback
  const submit = element("button", { className: "primary" }, "Run");

  /** Data goes in as it was typed: parsing it here would lose NaN, and the daemon's own errors. */
  function parts() {
    const job = JSON.stringify({
      ...(builtin && { model: { name: builtin.name } }),
      ...settings.get(),
    });
    const attached = file.files?.[0];
    const typed = !attached && data.input.value.trimEnd();
    dataLine = typed ? 1 : 0;
    return {
      job: typed ? `${job.slice(0, -1)}${job === "{}" ? "" : ","}"data":\n${typed}}` : job,
      model: builtin ? undefined : program.input.value,
      data: attached,
    };
  }

  function update() {
    data.node.hidden = Boolean(file.value);
    detach.hidden = !file.value;
    fill(about, builtin?.description);
    fill(needs);
    for (const { name, type, description } of builtin?.data ?? []) {
      needs.append(element("dt", {}, `${type} ${name}`), element("dd", {}, description));
    }
    try {
      fill(command, curlCommand(parts(), new URL("v1/jobs", location.href).href, Boolean(token())));
    } catch (error) {
      fill(command, `# ${/** @type {Error} */ (error).message}`);
    }
  }

  async function choose() {
    const choice = source.value;
    const [group, key] = choice.split(":");
    const none = { model: group ? { name: key } : { stan: "" } };
    /** @type {Example} */
    const { model, data: given, ...rest } = group === "example" ? examples[Number(key)] : none;
    const { stan } = model.name ? await json(`v1/models/${model.name}`, { signal }) : model;
    if (choice !== source.value) return;
    builtin = builtins.find(({ name }) => name === model.name);
    const defaults = (builtin?.data ?? []).filter((datum) => "default" in datum);
    program.set(stan);
    data.set(byLines(given ?? Object.fromEntries(defaults.map((d) => [d.name, d.default]))));
    settings.set(rest);
    problem.clear();
    update();
  }

  /** @param {unknown} error */
  function showFault(error) {
    problem.show(error);
    if (error instanceof EditorError) {
      if (error.line) error.place.point(error.line, error.column);
      else error.place.input.focus();
    } else if (error instanceof ApiError) {
      const { line, column = 1, detail, field } = error.problem;
      // The job's other keys take the one line before the typed data.
      const inJson = dataLine && /^malformed JSON at line (\d+), column (\d+): (.*)/s.exec(detail);
      if (inJson) {
        const place = `line ${Number(inJson[1]) - dataLine}, column ${inJson[2]}`;
        return showFault(new EditorError(data, `${place}: ${inJson[3]}`));
      }
      if (field && !detail.includes(field) && !line) problem.node.prepend(`${field}: `);
      const datum = dataLine && /^data\.(\w+)/.exec(field ?? "")?.[1];
      if (datum && data.pointAtKey(datum)) program.mark(line);
      else if (line) program.point(line, column);
    }
    problem.node.scrollIntoView({ block: "nearest" });
  }

  async function send() {
    problem.clear();
    for (const place of [program, data]) place.mark();
    const { id } = await json("v1/jobs", { method: "POST", body: requestBody(parts()), signal });
    location.hash = `#/jobs/${id}`;
  }

  async function loadChoices() {
    builtins = (await json("v1/models?limit=0", { signal })).models;
    examples = await json("web/examples.json", { signal });
    const shown = examples.map(
      ({ label }, at) => new Option(label?.split(":")[0], `example:${at}`),
    );
    const named = builtins.map(({ name }) => new Option(name, `builtin:${name}`));
    source.append(
      element("optgroup", { label: "Examples" }, ...shown),
      element("optgroup", { label: "Built-in models" }, ...named),
    );
    update();
  }

  program.input.addEventListener("input", () => ((builtin = undefined), (source.value = "")));
  const modelCard = card(
    "Model",
    labelled("Start from", source),
    about,
    problem.node,
    program.node,
  );
  const dataCard = card("Data", needs, data.node, row(labelled("JSON or CSV file", file), detach));
  const side = element("div", {}, dataCard, card("Settings", ...settings.nodes));
  const form = element("form", { oninput: update });
  form.append(element("div", { className: "halves" }, modelCard, side), row(submit));
  form.onsubmit = (event) => {
    event.preventDefault();
    if (submit.ariaBusy) return;
    submit.ariaBusy = "true";
    send()
      .catch(showFault)
      .finally(() => (submit.ariaBusy = null));
  };

  document.title = "New job · mcmcd";
  fill(main, element("h1", {}, "New job"), form, card("The same request with curl", command, copy));
  update();
  loadChoices().catch(problem.show);
}
