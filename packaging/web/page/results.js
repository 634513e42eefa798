"use strict";

const byId = (id) => document.getElementById(id);

// make is the one way that anything reaches the page. A string becomes a text node, never markup.
function make(tag, className, ...children) {
  const element = document.createElement(tag);
  element.className = className;
  element.append(...children);
  return element;
}

const words = {
  verified: { mark: "✓", title: "Verified", meaning: "It is intact, in force, and tied to the id that it names." },
  unproven: { mark: "!", title: "Unproven", meaning: "It is intact, but something essential is not established. Do not rely on it yet." },
  invalid: { mark: "✕", title: "Invalid", meaning: "A check failed, or there is no key to check it with. Do not rely on it." },
  unjudged: { mark: "?", title: "Not checked", meaning: "It cannot be read here, or is no evidence that chit knows." },
};
const worstFirst = ["invalid", "unjudged", "unproven", "verified"];
const count = (n, noun) => `${n.toLocaleString("en")} ${noun}${n === 1 ? "" : "s"}`;

let reportURLs = [];

function clearResults() {
  byId("answer").replaceChildren();
  byId("cards").replaceChildren();
  reportURLs.forEach((url) => URL.revokeObjectURL(url));
  reportURLs = [];
}

function showVerdict(word, ...sentences) {
  const mark = make("span", "mark", words[word].mark);
  mark.setAttribute("aria-hidden", "true");
  const text = make("div", "", make("h2", "", words[word].title), ...sentences.map((sentence) => make("p", "", sentence)));
  byId("answer").replaceChildren(make("div", `verdict card ${word}`, mark, text));
}

function showView(view) {
  const total = worstFirst.reduce((sum, word) => sum + view.counts[word], 0);
  const sentences = [words[view.word].meaning];
  if (total > 1) {
    const parts = worstFirst.filter((word) => view.counts[word] > 0)
      .map((word) => `${view.counts[word].toLocaleString("en")} ${words[word].title.toLowerCase()}`);
    sentences[0] = `${count(total, "artifact")}: ${parts.join(", ")}.`;
  }
  if (view.word === "verified") {
    sentences.push(view.pinned ? "The signer is one that you named." : "Anyone can make an id. To know whose this is, say who must have signed.");
  }
  if (view.skipped > 0) sentences.push(`Skipped, as not evidence: ${count(view.skipped, "file")}.`);
  if (view.cards.length < total) sentences.push(`Only ${view.cards.length} are listed, with some of each verdict.`);
  showVerdict(view.word, ...sentences);
  const cards = worstFirst.flatMap((word) => view.cards.filter((card) => card.word === word));
  byId("cards").replaceChildren(...cards.map((card, i) => makeCard(card, i === 0)));
}

function makeCard(card, open) {
  const heading = make("summary", "", make("b", "word", words[card.word].title), " ", make("span", "type", card.type), " ",
    make("span", "place", card.place));
  const body = make("div", "pad");
  const section = (title, tag, items) => items.length > 0 && body.append(make("h3", "", title), make(tag, "", ...items));
  section("Why", "ul", card.errors.map(makeProblem));
  section("Not proved", "ul", card.unproven.map(makeProblem));
  const facts = card.facts.flatMap((fact) => [make("dt", "", fact.label), make("dd", "", fact.text)]);
  section(card.word === "verified" ? "What was proved" : "What it states", "dl", facts);
  section("Not checked", "ul", card.unchecked.map((text) => make("li", "", text)));
  if (card.report) body.append(...makeReport(card.report));
  const element = make("details", `artifact card ${card.word}`, heading, body);
  element.open = open;
  return element;
}

function makeProblem(problem, i, all) {
  const item = make("li", "", problem.text);
  item.dataset.code = problem.label;
  if (problem.hint && all[i + 1]?.hint !== problem.hint) item.append(make("small", "", `What to do: ${problem.hint}`));
  return item;
}

// makeReport shows a log's report in a frame that has no access to this page.
function makeReport(html) {
  const url = URL.createObjectURL(new Blob([html], { type: "text/html" }));
  reportURLs.push(url);
  const save = Object.assign(make("a", "", "Save the report"), { href: url, download: "report.html" });
  const frame = Object.assign(make("iframe", ""), { title: "The replay’s report", sandbox: "allow-scripts", srcdoc: html });
  return [make("h3", "", "The replay’s report"), make("p", "", "A replay decides each request again, under the policy of its moment. ", save), frame];
}
