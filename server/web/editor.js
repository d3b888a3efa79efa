/** A text area with line numbers, which can point at an error. */
import { element, fill } from "./dom.js";

/** @param {string} name @param {number} rows */
export function editor(name, rows) {
  const input = element("textarea", { rows, ariaLabel: name, spellcheck: false, wrap: "off" });
  input.autocapitalize = "off";
  const gutter = element("pre", { ariaHidden: "true" });

  /** Numbers the lines, and marks one unless it is 0. */
  function mark(marked = 0) {
    const numbers = input.value.split("\n").map((_, place) => `${place + 1}\n`);
    const number = marked > 0 && element("mark", {}, numbers[marked - 1]);
    fill(gutter, numbers.slice(0, Math.max(marked - 1, 0)).join(""), number);
    gutter.append(numbers.slice(marked).join(""), "\n\n");
    input.ariaInvalid = `${marked > 0}`;
  }

  input.oninput = () => mark();
  input.onscroll = () => (gutter.scrollTop = input.scrollTop);
  mark();
  return {
    node: element("div", { className: "editor" }, gutter, input),
    input,
    mark,
    /** @param {string} text */
    set(text) {
      input.value = text;
      mark();
    },
    /** Selects from there to the end of the line. @param {number} line @param {number} column */
    point(line, column) {
      const lines = input.value.split("\n");
      line = Math.min(line, lines.length);
      const start = lines.slice(0, line - 1).reduce((sum, text) => sum + text.length + 1, 0);
      mark(line);
      input.focus();
      input.setSelectionRange(start + column - 1, start + lines[line - 1].length);
      input.scrollTop = (line - 3) * parseFloat(getComputedStyle(input).lineHeight);
    },
    /** False if the text, which is JSON, has no such key. @param {string} key */
    pointAtKey(key) {
      const lines = input.value.split("\n");
      const place = lines.findIndex((text) => text.includes(`"${key}"`));
      if (place >= 0) this.point(place + 1, lines[place].indexOf(`"${key}"`) + 1);
      return place >= 0;
    },
  };
}
