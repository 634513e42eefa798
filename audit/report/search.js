"use strict";
if (document.getElementById("log")) {
  const [search, notable, count, log] = ["search", "notable", "count", "log"].map((id) => document.getElementById(id));
  const rows = [...log.tBodies[0].rows];
  const texts = rows.map((row) => [...row.cells].map((cell) => cell.textContent).join(" ").toLowerCase().replaceAll("_", " "));

  const filter = () => {
    const words = search.value.toLowerCase().replaceAll("_", " ").split(/\s+/);
    let shown = 0;
    rows.forEach((row, i) => {
      row.hidden = (notable.checked && row.className === "routine") || !words.every((word) => texts[i].includes(word));
      shown += !row.hidden;
    });
    count.value = `${shown.toLocaleString("en")} of ${rows.length.toLocaleString("en")} listed`;
  };

  // A link must reach its entry even while a search hides it.
  document.addEventListener("click", (event) => {
    if (event.target.closest('a[href^="#e"]')) {
      search.value = "";
      notable.checked = false;
      filter();
    }
  });
  search.addEventListener("input", filter);
  notable.addEventListener("input", filter);
  search.parentElement.hidden = false;
  filter();

  const bad = log.querySelector(".bad");
  if (bad) log.parentElement.scrollTop = bad.offsetTop - 220;
}

// Framed in verify.html, a link to a fragment would resolve against that page.
if (location.protocol === "about:") {
  document.addEventListener("click", (event) => {
    const link = event.target.closest('a[href^="#"]');
    if (link) {
      event.preventDefault();
      location.hash = link.getAttribute("href");
    }
  });
}
