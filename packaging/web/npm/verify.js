import { once } from "node:events";
import { Worker } from "node:worker_threads";

// Go's runtime has a thread of its own, so that it neither blocks the caller nor touches its globals.
let worker = null;
let queue = Promise.resolve();

export async function verify(evidence, options = {}) {
  if (![Object.prototype, null].includes(Object.getPrototypeOf(options ?? 0))) throw new TypeError("the options must be a plain object");
  const files = Array.isArray(evidence) ? evidence : [{ path: "input", content: evidence }];
  // The copy is made now, so that what is checked is what was passed.
  const job = { files: files.map(copyFile), options: structuredClone(options) };
  const outcome = queue.then(() => run(job));
  queue = outcome.catch(() => {});
  return outcome;
}

function copyFile(file) {
  const { path, content } = file ?? {};
  if (typeof path === "string" && typeof content === "string") {
    // Encoding would replace half of a surrogate pair, and then other text would be checked than the caller holds.
    if (!content.isWellFormed()) throw new TypeError(`${path} is not well-formed Unicode; pass its bytes`);
    return { path, content: new TextEncoder().encode(content) };
  }
  if (typeof path === "string" && content instanceof Uint8Array) return { path, content: new Uint8Array(content) };
  throw new TypeError("evidence is a string, a Uint8Array or an array of {path, content}; pass JSON as it was received, not parsed");
}

async function run(job) {
  // The caller's flags, such as --input-type, are not for this script.
  worker ??= new Worker(new URL("./worker.cjs", import.meta.url), { execArgv: [] });
  try {
    worker.ref();
    worker.postMessage(job, job.files.map(({ content }) => content.buffer));
    const [{ outcome, failure }] = await once(worker, "message");
    if (failure !== undefined) throw new Error(failure);
    worker.unref();
    return outcome;
  } catch (error) {
    // The program may have ended, so the next call starts afresh.
    worker.terminate();
    worker = null;
    throw error;
  }
}
