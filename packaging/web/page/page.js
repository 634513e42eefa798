
const decode = (id) => Uint8Array.from(atob(byId(id).textContent), (c) => c.charCodeAt(0));
const workerURL = URL.createObjectURL(new Blob([decode("worker-data")], { type: "text/javascript" }));

let worker = null;
let busy = false;
let evidence = []; // {path, file}, kept so that a new pin checks them again
let turn = 0; // goes up whenever an answer still to come would be out of date

function startWorker() {
  worker = new Worker(workerURL);
  worker.postMessage(byId("wasm-data").textContent);
  worker.onerror = (event) => busy && fail(event.message ?? "this browser cannot run the verifier");
  worker.onmessage = ({ data }) => {
    if ("done" in data) {
      byId("done").textContent = `Checked ${data.done.toLocaleString("en")}…`;
    } else if ("failure" in data) {
      fail(data.failure);
    } else {
      setBusy(false);
      showView(data.view);
      reveal();
    }
  };
}

function setBusy(now) {
  busy = now;
  byId("working").hidden = !now;
  byId("done").textContent = "Checking…";
}

// forget takes away the answer, so that none is ever shown beside other evidence or other pins.
function forget() {
  turn++;
  if (busy) {
    worker.onmessage = worker.onerror = null;
    worker.terminate();
    worker = null;
    setBusy(false);
  }
  clearResults();
}

function fail(message) {
  forget();
  showVerdict("unjudged", message);
  reveal();
}

// reveal leaves the focus with someone who is still filling in pins.
function reveal() {
  if (!byId("pins").contains(document.activeElement)) byId("answer").focus();
}

function pins() {
  const options = {};
  for (const field of byId("pins").querySelectorAll("input")) {
    const text = field.value.trim();
    if (text === "") continue;
    if (field.type === "file") options[field.name] = field.multiple ? [...field.files] : field.files[0];
    else if (field.name === "keys") options.keys = text.split(/[\s,]+/).filter(Boolean);
    else if (field.name === "at") options.at = new Date(`${text}Z`);
    else options[field.name] = text;
  }
  return options;
}

function check(files) {
  forget();
  evidence = files;
  if (files.length === 0) return fail("There is nothing to check. Paste some evidence, or choose a file.");
  if (byId("pins").elements.at.validity.badInput) return fail("The time of checking is incomplete. Finish it or clear it.");
  if (worker === null) startWorker();
  setBusy(true);
  worker.postMessage({ files, options: pins() });
}

function checkText() {
  const text = byId("text").value;
  check(text.trim() === "" ? [] : [{ path: "pasted text", file: new Blob([text]) }]);
}

function checkFiles(files) {
  byId("text").value = "";
  check(files);
}

const named = (files) => [...files].map((file) => ({ path: file.webkitRelativePath || file.name, file }));

// filesIn lists a dropped file or folder. A browser gives a folder's entries in batches.
async function filesIn(entry) {
  if (entry.isFile) return [{ path: entry.fullPath.slice(1), file: await new Promise((...settle) => entry.file(...settle)) }];
  const reader = entry.createReader(), lists = [];
  for (;;) {
    const batch = await new Promise((...settle) => reader.readEntries(...settle));
    if (batch.length === 0) return lists.flat();
    lists.push(...await Promise.all(batch.map(filesIn)));
  }
}

// filesUnder is filesIn for Chromium, which reads no entries for a page on disk, and alone has handles.
async function filesUnder(handle, path = handle.name) {
  if (handle.kind === "file") return [{ path, file: await handle.getFile() }];
  const lists = [];
  for await (const [name, inner] of handle.entries()) lists.push(await filesUnder(inner, `${path}/${name}`));
  return lists.flat();
}

function filesOf(item) {
  const entry = item.webkitGetAsEntry();
  if (!entry?.isDirectory) return named([item.getAsFile()]);
  return item.getAsFileSystemHandle ? item.getAsFileSystemHandle().then(filesUnder) : filesIn(entry);
}

async function checkDropped(transfer) {
  const lists = [...transfer.items].filter((item) => item.kind === "file").map(filesOf);
  evidence = [];
  forget();
  const mine = turn;
  try {
    const files = (await Promise.all(lists)).flat();
    if (turn === mine) checkFiles(files);
  } catch (error) {
    if (turn === mine) fail(`What was dropped cannot be read: ${error.message} Choose it with the buttons instead.`);
  }
}

function pinsChanged() {
  const given = Object.keys(pins()).length;
  byId("pin-count").textContent = given > 0 ? `(${given} set)` : "";
  if (evidence.length > 0) check(evidence);
}

byId("check").onclick = () => (byId("text").value === "" ? check(evidence) : checkText());
byId("stop").onclick = () => fail("It was stopped before the end.");
byId("example").onclick = () => {
  byId("text").value = new TextDecoder().decode(decode("example-data"));
  checkText();
};
for (const id of ["files", "folder"]) {
  byId(`pick-${id}`).onclick = () => byId(id).click();
  byId(id).onchange = ({ target }) => {
    checkFiles(named(target.files));
    target.value = ""; // so that the same file can be chosen again
  };
}
byId("text").oninput = (event) => {
  evidence = [];
  if (event.inputType === "insertFromPaste" || event.inputType === "insertFromDrop") checkText();
  else forget();
};
byId("pins").oninput = forget;
byId("pins").onchange = pinsChanged;
byId("pins").onreset = () => setTimeout(pinsChanged); // the fields are cleared after the event
byId("pins").onsubmit = (event) => event.preventDefault();

// A field takes what is dropped or pasted on it. Anywhere else, that is evidence.
const isOnPin = (event) => event.target instanceof HTMLInputElement;
const dropsFiles = (event) => event.dataTransfer.types.includes("Files") && !(isOnPin(event) && event.target.type === "file");
document.ondragover = (event) => {
  if (!dropsFiles(event)) return;
  event.preventDefault();
  document.body.classList.add("dropping");
};
document.ondragleave = () => document.body.classList.remove("dropping");
document.ondrop = (event) => {
  document.body.classList.remove("dropping");
  if (!dropsFiles(event)) return;
  event.preventDefault();
  checkDropped(event.dataTransfer);
};
document.addEventListener("paste", (event) => {
  if (isOnPin(event)) return;
  if (event.clipboardData.files.length > 0) {
    event.preventDefault();
    checkDropped(event.clipboardData);
  } else if (event.target !== byId("text")) {
    byId("text").value = event.clipboardData.getData("text/plain");
    checkText();
  }
});

startWorker();
