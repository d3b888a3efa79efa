/** Numbers and jobs in words. */
/** @import {Job, Progress, Statistic} from "./api.js" */

/** @param {number} value */
export const count = (value) => Math.round(value).toLocaleString("en");

/**
 * Three digits, or as many as reach the third digit of the spread.
 * @param {Statistic} value @param {Statistic} [spread]
 */
export function rounded(value, spread) {
  if (typeof value !== "number") return value ?? "–";
  if (value === 0) return "0";
  const exponent = (/** @type {number} */ x) => Math.floor(Math.log10(Math.abs(x)));
  const more = typeof spread === "number" && spread > 0 ? exponent(value) - exponent(spread) : 0;
  const digits = Math.min(3 + Math.max(more, 0), 15);
  if (exponent(value) < -5 || exponent(value) > 9) return value.toExponential(digits - 1);
  return value.toFixed(Math.max(digits - 1 - exponent(value), 0));
}

/** @param {number} seconds */
function duration(seconds) {
  if (seconds < 1) return `${Math.round(1000 * seconds)} ms`;
  if (seconds < 90) return `${Number(seconds.toFixed(seconds < 10 ? 1 : 0))} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

/** @param {Progress} progress */
export function progressWords({ fraction, eta_s }) {
  const percent = `${Math.floor(100 * fraction)}%`;
  return eta_s ? `${percent}, ${duration(Math.ceil(eta_s))} left` : percent;
}

/** @param {Job} job */
export function timeTaken({ started_at, finished_at }) {
  if (!started_at || !finished_at) return "";
  return duration((Date.parse(finished_at) - Date.parse(started_at)) / 1000);
}

/** @param {Job} job */
export const jobTitle = (job) => job.label || `Job ${job.id.slice(0, 8)}`;

/** @param {Job} job */
export function jobOutline({ spec }) {
  const size = `${spec.chains} × ${count(spec.draws)} draws`;
  return [spec.model.name ?? "Stan program", spec.sampler.method, size].join(" · ");
}

/** @param {string} time */
export function moment(time) {
  return new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
}
