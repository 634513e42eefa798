// Every element is built here and given only text, so nothing from a call can become markup.

const main = document.getElementById("main");
const notice = document.getElementById("notice");
const account = document.getElementById("account");
const pollEvery = 2000;
const bands = { R0_READ: "Reads", R1_DRAFT: "Drafts", R2_WRITE: "Writes", R3_EXECUTE: "Executes", R4_MONEY: "Moves money" };
const rightToLeft = String.raw`[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{10800}-\u{10fff}\u{1e800}-\u{1efff}]+`;
const breaksAndRightToLeft = new RegExp(`(\n|${rightToLeft}(?: ${rightToLeft})*)`, "u");
const words = {
  allow: "Allowed", deny: "Denied", ask: "Asked", policy: "New policy", disarm: "Disarmed", arm: "Armed",
  carry: "Earlier restrictions kept", leap: "The clock jumped",
};

// el("p.soft", "text", child) makes an element. Children that are false or empty are left out.
function el(kind, ...children) {
  const [tag, ...classes] = kind.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  node.append(...children.filter(Boolean));
  return node;
}

// shown sets someone else's text apart from its neighbours. Every second piece names a hidden character.
function shown(pieces) {
  const node = el("bdi");
  node.dir = "ltr";
  pieces.forEach((piece, i) => node.append(i % 2 ? el("mark", piece) : inOrder(piece)));
  return node;
}

// inOrder marks each line break, which could pass for wrapping, and fences in
// right-to-left words, which could swap the numbers and signs around them.
function inOrder(text) {
  const nodes = new DocumentFragment();
  text.split(breaksAndRightToLeft).forEach((part, i) => {
    if (i % 2 === 0) nodes.append(part);
    else if (part === "\n") nodes.append(el("span.break"), part);
    else nodes.append(el("bdi", part));
  });
  return nodes;
}

const sentence = (text) => text[0].toUpperCase() + text.slice(1) + ".";
const hasText = (pieces) => pieces?.some(Boolean);
const link = (href, node) => Object.assign(node, { href });

function time(at) {
  const date = new Date(at);
  const day = date.toDateString() === new Date().toDateString() ? {} : { month: "short", day: "numeric" };
  return date.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit" });
}

function show(title, ...children) {
  const heading = el("h1", title);
  heading.tabIndex = -1;
  main.replaceChildren(heading, ...children.filter(Boolean));
  heading.focus({ preventScroll: true });
}

function button(kind, label, action) {
  const node = el("button" + kind, label);
  node.addEventListener("click", async () => {
    if (node.ariaBusy) return;
    node.ariaBusy = "true";
    notice.textContent = "";
    await action().catch(report);
    node.ariaBusy = null;
  });
  return node;
}

const endsSession = (error) => error.code === "signed-out" || error.code === "removed";

function report(error) {
  if (endsSession(error)) signInPage();
  notice.textContent = error.name === "NotAllowedError" ? "The passkey was not used, so nothing was done." : error.message;
}

async function api(path, body = {}) {
  const headers = { "Content-Type": "application/json", Authorization: "Bearer " + localStorage.getItem("session") };
  const response = await fetch("/api/" + path, { method: "POST", headers, body: JSON.stringify(body) }).catch(() => null);
  const result = await response?.json().catch(() => null);
  if (!result) throw new Error("The console cannot be reached, so this page may be out of date.");
  if (!response.ok) throw Object.assign(new Error(sentence(result.message)), { code: result.error });
  return result;
}

const decode = (text) => Uint8Array.from(atob(text.replaceAll("-", "+").replaceAll("_", "/")), (c) => c.charCodeAt(0));
const encode = (bytes) => btoa(String.fromCharCode(...new Uint8Array(bytes))).replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");

async function usePasskey({ challenge, credential }) {
  const allowCredentials = credential ? [{ type: "public-key", id: decode(credential) }] : [];
  const publicKey = { challenge: decode(challenge), allowCredentials, userVerification: "required" };
  const { id, response } = await navigator.credentials.get({ publicKey });
  const assertion = {
    authenticator_data: encode(response.authenticatorData),
    client_data: encode(response.clientDataJSON),
    signature: encode(response.signature),
  };
  return { credential: id, assertion };
}

async function invitationPage() {
  const token = location.hash.slice(1);
  show("Become an approver");
  const { name, challenge } = await api("invitation", { token });
  const create = async () => {
    const { id, response } = await navigator.credentials.create({
      publicKey: {
        challenge: decode(challenge),
        rp: { name: "chit approvals" },
        user: { id: crypto.getRandomValues(new Uint8Array(16)), name, displayName: name },
        pubKeyCredParams: [{ type: "public-key", alg: -7 }],
        authenticatorSelection: { residentKey: "required", userVerification: "required" },
      },
    });
    const { code } = await api("enrol", {
      token,
      credential: id,
      public_key: encode(response.getPublicKey()),
      authenticator_data: encode(response.getAuthenticatorData()),
      client_data: encode(response.clientDataJSON),
    });
    history.replaceState(null, "", "/");
    show("Read this code to the owner", el("p.card.code", code),
      el("p", "Give it in person or on a call, within 15 minutes. Once they have entered it, you can sign in."),
      link("/", el("a", "Go to sign-in")));
  };
  show("Become an approver",
    el("p", "You are invited as ", el("b", name), ". Your passkey will sign each call that you approve or deny, under that name."),
    el("div.actions", button(".primary", "Create a passkey", create)));
}

function signInPage() {
  localStorage.removeItem("session");
  account.replaceChildren();
  const signIn = async () => {
    const { token } = await api("sign-in", await usePasskey(await api("challenge")));
    localStorage.setItem("session", token);
    await route();
  };
  show("Sign in", el("p", "See the calls that wait for your approval."),
    el("div.actions", button(".primary", "Sign in with a passkey", signIn)));
}

function progress(call) {
  if (call.approvers.length >= call.needed) return `approved by ${call.approvers.join(", ")}, not yet run`;
  if (call.approvers.length > 0) return `${call.approvers.length} of ${call.needed}: approved by ${call.approvers.join(", ")}`;
  return call.needed > 1 ? `needs ${call.needed} approvals` : "";
}

function waitingList({ waiting, unlisted }) {
  const card = (call) => el("li", link("/calls/" + call.id, el("a.card",
    el("div.split", el("b", shown(call.tool)), call.amount && el("b", call.amount)),
    el("div.soft", [bands[call.risk], "asked " + time(call.asked_at), progress(call)].filter(Boolean).join(" · ")))));
  if (waiting.length === 0) return [el("p.card.soft", "Nothing waits for you.")];
  return [el("ul", ...waiting.map(card)), unlisted > 0 && el("p.soft", `And ${unlisted} newer calls.`)];
}

function spendList({ spend }) {
  const item = (meter) => {
    const used = el("div");
    used.style.width = meter.share * 100 + "%";
    return el("li", el("div.split", shown(meter.name), el("span", `${meter.spent} of ${meter.limit}`)),
      el("div.bar", used), el("div.soft", meter.span));
  };
  return spend.length ? [el("h2", "Spend"), el("ul.card", ...spend.map(item))] : [];
}

function recentList({ recent }) {
  const item = (e) => {
    const word = el("b", words[e.word] ?? sentence(e.word).slice(0, -1));
    word.className = e.word;
    const what = el("span", word, hasText(e.tool) && el("span", " ", shown(e.tool)), e.amount && `, ${e.amount}`,
      e.by && el("span", ", by ", shown(e.by)));
    return el("li.split", what, el("span.soft", time(e.at)));
  };
  return [el("h2", "Recent"), el("ul.card", ...recent.map(item))];
}

function banners({ disarmed, observing }) {
  return [
    disarmed && el("p.banner", "The gate is disarmed: it denies everything but reading, until the owner arms it."),
    observing && el("p.banner", "The gate only observes: it asks for approval of money alone."),
  ];
}

// live makes a part of the page that is redrawn only when it changes, and keeps the keyboard's place.
function live(draw) {
  const node = el("section");
  const update = (overview) => {
    const next = el("section", ...draw(overview));
    if (next.isEqualNode(node)) return;
    const focused = node.contains(document.activeElement) && document.activeElement.href;
    node.replaceChildren(...next.childNodes);
    [...node.querySelectorAll("a")].find((a) => a.href === focused)?.focus();
  };
  return { node, update };
}

async function overviewPage() {
  const parts = [banners, waitingList, spendList, recentList].map(live);
  const stop = el("section", el("h2", "In an emergency"),
    el("p.soft", "Disarming denies everything but reading, and ends every waiting call. Only the owner can undo it."));
  const refresh = async () => {
    const overview = await api("overview");
    parts.forEach((part) => part.update(overview));
    stop.hidden = overview.disarmed;
    document.title = (overview.waiting.length ? `(${overview.waiting.length}) ` : "") + "chit approvals";
    return overview;
  };
  stop.append(el("div.actions", button(".danger", "Disarm the gate", async () => {
    if (!confirm("Disarm the gate? Only the owner can arm it again.")) return;
    await api("disarm");
    await refresh();
    scrollTo(0, 0);
  })));
  const { you } = await refresh();
  account.replaceChildren(you, button(".plain", "Sign out", () => api("sign-out").then(signInPage)));
  show("Waiting", ...parts.map((part) => part.node), stop);
  poll(refresh, () => stop.isConnected);
}

async function poll(refresh, isWanted) {
  let failed = false;
  for (;;) {
    await new Promise((wake) => setTimeout(wake, pollEvery));
    if (!isWanted()) return;
    if (document.hidden) continue;
    try {
      await refresh();
      if (failed) notice.textContent = "";
      failed = false;
    } catch (error) {
      failed = true;
      report(error);
    }
  }
}

function argumentList(rows) {
  const item = (row) => {
    const value = row.text ? el("dd", shown(row.text)) : row.literal && el("dd.literal", row.literal);
    const node = el(row.depth ? "div.inner" : "div", el("dt", shown(row.name)), value);
    node.style.marginLeft = Math.min(Math.max(row.depth - 1, 0), 12) * 0.75 + "rem";
    return node;
  };
  const hides = rows.some((row) => row.name.length > 1 || row.text?.length > 1);
  return el("section", el("h2", "Arguments"),
    hides && el("p.banner", "These hold invisible or reordering characters, each marked with its code."),
    rows.length ? el("dl.card.args", ...rows.map(item)) : el("p.card.soft", "None."));
}

const backLink = () => el("p", link("/", el("a", "All waiting calls")));

async function callPage(id) {
  const call = await api("calls/" + id).catch((error) => {
    if (error.code !== "not-waiting") throw error;
    show("Nothing to answer", el("p", error.message), backLink());
  });
  if (!call) return;
  const reason = Object.assign(el("input"), { maxLength: 500, autocomplete: "off" });
  const answer = (verdict) => async () => {
    const request = { verdict, args_hash: call.args_hash, reason: verdict === "denied" ? reason.value : "" };
    const { assertion } = await usePasskey(await api(`calls/${call.id}/draft`, request));
    const { missing } = await api(`calls/${call.id}/answer`, assertion);
    const next = missing ? `It needs ${missing} more before it can run.` : "It can now run, once.";
    show(verdict === "denied" ? "Denied" : "Approved",
      el("div.card.split", el("b", shown(call.tool)), call.amount && el("b", call.amount)),
      el("p", verdict === "denied" ? "It will not run." : next, " Your signed answer is in the log."), backLink());
  };
  const fact = (name, value) => (value ? [el("dt", name), el("dd", value)] : []);
  show(shown(call.tool), call.amount && el("p.amount", call.amount),
    el("dl.card.facts",
      ...fact("Asked by", call.sender && el("span", shown(call.sender), ", at " + time(call.asked_at))),
      ...fact("Risk", `${bands[call.risk]} (${call.risk})`),
      ...fact("Why it waits", call.why && sentence(call.why)),
      ...fact("Session", hasText(call.session) && shown(call.session)),
      ...fact("Folder", hasText(call.dir) && shown(call.dir)),
      ...fact("Approvals", progress(call)),
      ...fact("Expires", time(call.expires_at))),
    call.args && argumentList(call.args),
    call.cannot_approve && el("p.banner", `You cannot approve this: ${call.cannot_approve}.`),
    el("div.actions",
      !call.cannot_deny && button(".danger", "Deny", answer("denied")),
      !call.cannot_approve && button(".primary", "Approve", answer("approved"))),
    !call.cannot_deny && el("label.soft", "If you deny it, a reason for the log (optional)", reason),
    backLink());
}

async function route() {
  const [, section, id] = location.pathname.split("/");
  if (section === "invite") return invitationPage();
  if (!localStorage.getItem("session")) return signInPage();
  return section === "calls" ? callPage(id) : overviewPage();
}

addEventListener("hashchange", () => location.reload());
route().catch(report);
