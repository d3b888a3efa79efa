/** A job's request, to send or to show as a command. */

/**
 * The parts of a multipart request. The program is text; data is a file.
 * @typedef {{job: string, model?: string, data?: File}} Parts
 */

/** @param {Parts} parts */
export function requestBody({ job, model, data }) {
  if (model === undefined && !data) return job;
  const form = new FormData();
  // As blobs, whose line ends the browser leaves alone.
  form.append("job", new Blob([job]));
  if (model !== undefined) form.append("model", new Blob([model]));
  if (data) form.append("data", data);
  return form;
}

/** For a POSIX shell. @param {string} word */
const quoted = (word) => `'${word.replaceAll("'", "'\\''")}'`;

/** @param {Parts} parts @param {string} url @param {boolean} needsToken */
export function curlCommand({ job, model, data }, url, needsToken) {
  const lines = [`curl ${quoted(url)}`];
  if (needsToken) lines.push(`-H "Authorization: Bearer $MCMCD_TOKEN"`);
  if (model === undefined && !data) lines.push(`--data-raw ${quoted(job)}`);
  else lines.push(`--form-string ${quoted(`job=${job}`)}`);
  // Double quotes keep curl from reading a comma or a semicolon in the name as its own.
  if (data) lines.push(`-F ${quoted(`data=@"${data.name.replace(/["\\]/g, "\\$&")}"`)}`);
  if (model !== undefined) lines.push(`--form-string ${quoted(`model=${model}`)}`);
  return lines.join(" \\\n  ");
}
