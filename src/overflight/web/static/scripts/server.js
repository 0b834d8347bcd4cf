// Calls to the server. A failure throws an Error whose message is fit to show.

const UNREACHABLE = "The server does not answer.";
const POLL_MS = 200;

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

export async function request(path, { json, ...options } = {}) {
  if (json) Object.assign(options, { body: JSON.stringify(json), headers: { "Content-Type": "application/json" } });
  const response = await fetch(path, options).catch((error) => {
    throw options.signal?.aborted ? error : new Error(UNREACHABLE);
  });
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Error(problem.detail);
}

export const ask = async (path, options) => (await request(path, options)).json();

export const isUnderWay = ({ state }) => state === "waiting" || state === "running";
export const cancelJob = (path) => request(path, { method: "DELETE" });

/** Start a job, and tell `show` its status and the seconds it has run until it ends. `signal` cancels it. */
export async function followJob(path, signal, show) {
  const cancel = () => cancelJob(path).catch(() => {}); // its picture may have been removed
  let start = performance.now();
  signal.addEventListener("abort", cancel);
  try {
    for (let method = "POST", wait = 10; ; method = "GET", wait = Math.min(POLL_MS, wait * 1.5)) {
      const job = await ask(path, { method, signal });
      if (job.state === "waiting") start = performance.now();
      show(job, (performance.now() - start) / 1000);
      if (!isUnderWay(job)) return job;
      await pause(wait);
    }
  } finally {
    signal.removeEventListener("abort", cancel);
  }
}

/** Post a file. fetch() cannot report how much of it has been sent. */
export function upload(path, file, onProgress) {
  const form = new FormData();
  form.append("file", file);
  return new Promise((resolve, reject) => {
    const sending = Object.assign(new XMLHttpRequest(), { responseType: "json" });
    sending.upload.onprogress = (event) => onProgress(event.loaded / event.total);
    sending.onerror = () => reject(new Error(`${file.name}: could not be sent`));
    sending.onload = () =>
      sending.status < 300 ? resolve(sending.response) : reject(new Error(sending.response?.detail ?? sending.statusText));
    sending.open("POST", path);
    sending.send(form);
  });
}
