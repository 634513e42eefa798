
// What follows runs cmd/internal/wasm in a worker, for the page and for Node alike.

const maxInput = 512 * 2 ** 20;

function refuseTooLarge(sizes) {
  if (sizes.reduce((sum, size) => sum + size, 0) > maxInput) {
    throw new Error("the input is over 512 MiB; check it with the chit-verify program");
  }
}

// startEngine gives a function that makes one call of the Go program at a time. Once that has ended, every call fails.
async function startEngine(wasm) {
  const go = new Go();
  const { instance } = await WebAssembly.instantiate(wasm, go.importObject);
  let fail = () => {};
  go.run(instance).then(() => fail(new Error("the verifier stopped, perhaps for want of memory")), (error) => fail(error));
  return (name, files, options, progress) => new Promise((resolve, reject) => {
    fail = reject;
    globalThis.chit[name](files, options, progress, (failure, json) => {
      if (failure === null) resolve(JSON.parse(json));
      else reject(new Error(failure));
    });
  });
}
