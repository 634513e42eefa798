
const { parentPort } = require("node:worker_threads");
const engine = startEngine(require("node:fs").readFileSync(`${__dirname}/chit.wasm`));

async function verify({ files, options }) {
  refuseTooLarge(files.map(({ content }) => content.length));
  const call = await engine;
  return call("verify", files, options, () => {});
}

parentPort.on("message", (job) => verify(job).then(
  (outcome) => parentPort.postMessage({ outcome }),
  (error) => parentPort.postMessage({ failure: error.message }),
));
