
// fromBase128 undoes base128 in page.go.
function fromBase128(text) {
  const bytes = new Uint8Array(Math.floor(text.length * 7 / 8));
  let held = 0, bits = 0, length = 0;
  for (let i = 0; i < text.length; i++) {
    held = held << 7 | text.charCodeAt(i) & 0x7f;
    bits += 7;
    if (bits >= 8) {
      bits -= 8;
      bytes[length++] = held >> bits;
    }
  }
  return bytes;
}

async function unpack(text) {
  return new Response(new Blob([fromBase128(text)]).stream().pipeThrough(new DecompressionStream("gzip"))).arrayBuffer();
}

const read = (file) => new Uint8Array(new FileReaderSync().readAsArrayBuffer(file));

// readPins replaces each File among the options with its bytes.
function readPins(value) {
  if (Array.isArray(value)) return value.map(readPins);
  return value instanceof Blob ? read(value) : value;
}

async function examine(engine, { files, options }) {
  refuseTooLarge(files.map(({ file }) => file.size));
  const call = await engine;
  let done = 0, told = 0;
  const progress = (n) => {
    done += n;
    if (performance.now() - told < 100) return;
    told = performance.now();
    postMessage({ done });
  };
  const pins = Object.fromEntries(Object.entries(options).map(([name, value]) => [name, readPins(value)]));
  return call("examine", files.map(({ path, file }) => ({ path, content: read(file) })), pins, progress);
}

// The first message is the program, and each later one is a job.
onmessage = ({ data: program }) => {
  const engine = unpack(program).then(startEngine);
  onmessage = ({ data: job }) => examine(engine, job).then(
    (view) => postMessage({ view }),
    (error) => postMessage({ failure: error.message }),
  );
};
