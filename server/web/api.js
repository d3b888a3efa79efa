/** The daemon's public API. Paths are relative, so that a proxy may serve it under a prefix. */
import { ask, element, hint, labelled } from "./dom.js";

/**
 * @typedef {number | "Inf" | "-Inf" | "NaN" | null} Statistic
 * @typedef {{status: number, detail: string, field?: string, line?: number, column?: number}} Problem
 * @typedef {{name: string, label?: string | null, kind: string} & Record<Measure, Statistic>} SummaryRow
 * @typedef {"mean" | "sd" | "mcse_mean" | "q5" | "q50" | "q95" | "ess_bulk" | "ess_tail" | "rhat"} Measure
 * @typedef {{warnings: {code: string, message: string}[], variables: SummaryRow[]}} Summary
 *
 * @typedef {object} Job
 * @property {string} id
 * @property {string} state
 * @property {string | null} label
 * @property {string | null} verdict
 * @property {Problem | null} error
 * @property {string} created_at
 * @property {string | null} started_at
 * @property {string | null} finished_at
 * @property {Spec} spec
 * @property {Summary | null} [summary]
 *
 * @typedef {object} Spec
 * @property {{name?: string, stan?: string}} model
 * @property {{method: string}} sampler
 * @property {number} chains
 * @property {number} draws
 * @property {number} seed
 * @property {{id: string}} [parent] of a prediction
 *
 * @typedef {{chain: number, phase: string, iteration: number, draws: number, divergences: number}
 *   & Record<"log_pdf" | "step_size" | "acceptance", Statistic>} ChainProgress
 * @typedef {{state: string, fraction: number, eta_s: number | null, cursor: string,
 *   chains: ChainProgress[]}} Progress
 */

export class ApiError extends Error {
  /** @param {Problem} problem */
  constructor(problem) {
    super(problem.detail);
    this.problem = problem;
  }
}

/** It lasts as long as the tab, and never enters a URL. */
export const token = () => sessionStorage.getItem("token");

/** One question, however many requests are waiting for it. @type {Promise<void> | undefined} */
let asking;
let declined = false;

async function askForToken() {
  const input = element("input", { type: "password", required: true, pattern: "[ -~]+" });
  const why = hint(token() ? "That token was refused." : "This daemon needs its access token.");
  declined = !(await ask("Sign in", "Sign in", why, labelled("Token", input)));
  if (!declined) sessionStorage.setItem("token", input.value.trim());
  asking = undefined;
}

/** @param {string} path @param {RequestInit} options @returns {Promise<Response>} */
export async function request(path, options = {}) {
  const sent = token();
  const headers = new Headers(sent ? { Authorization: `Bearer ${sent}` } : {});
  const response = await fetch(path, { ...options, headers }).catch((error) => {
    throw options.signal?.aborted ? error : new Error("The daemon cannot be reached.");
  });
  if (response.ok) return response;
  if (response.status === 401) {
    if (sent === token() && !declined) await (asking ??= askForToken());
    if (declined) throw new Error("This daemon needs a token. Reload the page to give it.");
    return request(path, options);
  }
  const fromProxy = { status: response.status, detail: `HTTP ${response.status}` };
  throw new ApiError(await response.json().catch(() => fromProxy));
}

/** @param {string} path @param {RequestInit} [options] */
export const json = async (path, options) => (await request(path, options)).json();

/** @param {string} id */
export const jobPath = (id) => `v1/jobs/${encodeURIComponent(id)}`;

/** @param {{state: string}} job */
export const hasEnded = ({ state }) => state !== "queued" && state !== "running";

/** Reads a job's progress, each time without the history that it has had. @param {string} id */
export function progressReader(id) {
  let cursor = "";
  /** @param {AbortSignal} signal */
  return async (signal) => {
    /** @type {Progress} */
    const progress = await json(`${jobPath(id)}/progress?after=${cursor}`, { signal });
    cursor = progress.cursor;
    return progress;
  };
}

/**
 * Repeats a step while the page shows, and outlasts an unreachable daemon.
 * @param {AbortSignal} signal
 * @param {() => number} pause in milliseconds
 * @param {{show: (error: unknown) => void, clear: () => void}} problem
 * @param {() => Promise<void>} step
 */
export async function poll(signal, pause, problem, step) {
  for (let first = true; !signal.aborted; first = false) {
    try {
      if (first || !document.hidden) {
        await step();
        problem.clear();
      }
    } catch (error) {
      problem.show(error);
      if (declined || (error instanceof ApiError && error.problem.status === 404)) return;
    }
    await new Promise((resolve) => setTimeout(resolve, pause()));
  }
}
