/** Building elements. Strings only ever become text nodes, so users' text cannot become markup. */

/** @typedef {Node | string | false | null | undefined} Child */

/** @param {Child[]} children */
const present = (children) => children.filter((child) => child !== false && child != null);

/**
 * Properties are assigned; names with a dash are attributes.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]> & Record<`${string}-${string}`, string>} properties
 * @param {Child[]} children
 */
export function element(tag, properties = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(properties)) {
    if (name.includes("-")) node.setAttribute(name, `${value}`);
    else Object.assign(node, { [name]: value });
  }
  node.append(...present(children));
  return node;
}

/** @param {Element} parent @param {Child[]} children */
export function fill(parent, ...children) {
  parent.replaceChildren(...present(children));
}

/** @param {string} text @param {() => unknown} onclick */
export function button(text, onclick, className = "") {
  return element("button", { type: "button", className, onclick }, text);
}

/** @param {string} text @param {HTMLElement} control */
export function labelled(text, control) {
  return element("label", { className: "field" }, element("span", {}, text), control);
}

/** @param {Child[]} children */
export const row = (...children) => element("div", { className: "row" }, ...children);

/** @param {Child[]} children */
export const hint = (...children) => element("p", { className: "hint" }, ...children);

/** @param {string} title @param {Child[]} children */
export function card(title, ...children) {
  return element("section", { "aria-label": title }, element("h2", {}, title), ...children);
}

/** A job's state or verdict. @param {string} word */
export function badge(word) {
  return element("span", { className: `badge ${word}` }, word.replace("_", " "));
}

/** A table that scrolls sideways on a narrow screen. @param {string} name @param {Child[]} parts */
export function scrollingTable(name, ...parts) {
  const table = element("table", { "aria-label": name }, ...parts);
  return element("div", { className: "scroll" }, table);
}

/** @param {string[]} names */
export function headings(names) {
  return element("thead", {}, element("tr", {}, ...names.map((name) => element("th", {}, name))));
}

/** @param {Child[]} cells */
export function tableRow(...cells) {
  return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
}

/** A place for the newest error. */
export function problemBox() {
  const node = element("div", { className: "problem", role: "alert" });
  return {
    node,
    clear: () => fill(node),
    /** @param {unknown} error */
    show(error) {
      if (error instanceof Error && error.name !== "AbortError") {
        if (node.textContent !== error.message) fill(node, error.message);
      }
    },
  };
}

/**
 * A modal question. Resolves to whether it was confirmed.
 * @param {string} title @param {string} verb @param {Child[]} children
 * @returns {Promise<boolean>}
 */
export function ask(title, verb, ...children) {
  const dialog = element("dialog", { "aria-label": title });
  const confirm = element("button", { value: "yes", className: "primary" }, verb);
  const choices = row(
    confirm,
    button("Back", () => dialog.close()),
  );
  dialog.append(
    element("form", { method: "dialog" }, element("h2", {}, title), ...children, choices),
  );
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    };
  });
}
