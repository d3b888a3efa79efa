/** The real daemon on a free port, and headless Chromium. */
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";

/** @param {string} [token] */
export async function startDaemon(token) {
  const folder = mkdtempSync(join(tmpdir(), "mcmcd-browser-"));
  const options = ["--listen", "127.0.0.1:0", "--db", join(folder, "jobs.db"), "--workers", "1"];
  if (token) {
    writeFileSync(join(folder, "token"), token, { mode: 0o600 });
    options.push("--token-file", join(folder, "token"));
  }
  const binary = process.env.MCMCD_BINARY ?? "../../build/mcmcd";
  const child = spawn(binary, options, { env: {}, stdio: ["ignore", "ignore", "pipe"] });
  process.on("exit", () => child.kill());
  const exited = once(child, "exit");
  let log = "";
  /** @type {string} */
  const url = await new Promise((resolve, reject) => {
    exited.then(() => reject(new Error(`the daemon has exited:\n${log}`)), reject);
    child.stderr.on("data", (text) => {
      const port = /listening on \S*:(\d+)\D/.exec((log += text))?.[1];
      if (port) resolve(`http://127.0.0.1:${port}`);
    });
  });

  /** Posts the body, if there is one. @param {string} path @param {object} [body] */
  async function call(path, body) {
    const headers = new Headers(token ? { Authorization: `Bearer ${token}` } : {});
    const method = body ? "POST" : "GET";
    const response = await fetch(url + path, { method, headers, body: JSON.stringify(body) });
    const text = await response.text();
    assert.ok(response.ok, text);
    return JSON.parse(text);
  }

  return {
    url,
    folder,
    call,
    /** @param {object} job */
    fit: (job) => call("/v1/jobs?wait=120", job),
    async stop() {
      child.kill();
      const [status] = await exited;
      rmSync(folder, { recursive: true });
      assert.equal(status, 0, log);
    },
  };
}

export function startBrowser() {
  const onPath = (process.env.PATH ?? "").split(delimiter).map((place) => join(place, "chromium"));
  const executablePath = process.env.CHROMIUM ?? onPath.find((path) => existsSync(path));
  assert.ok(executablePath, "install chromium, or set CHROMIUM to its path");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}
