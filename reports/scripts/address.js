// All that a reader chooses is in the address: #tunnels&library=liboqs&reference-runs=run+2&result-12-13.
// A word on its own is a place on the page, or the results that are open.
const RESULTS = /^result-(.*)$/;

function readAddress(hash = location.hash) {
  const address = { place: "", results: "", choices: new URLSearchParams() };
  for (const [key, value] of new URLSearchParams(hash.slice(1))) {
    if (value) address.choices.append(key, value);
    else if (RESULTS.test(key)) address.results = key.match(RESULTS)[1];
    else address.place = key;
  }
  return address;
}

function hashOf({ place, results, choices }) {
  const parts = [encodeURIComponent(place), String(choices), results && `result-${encodeURIComponent(results)}`];
  return `#${parts.filter(Boolean).join("&") || "-"}`; // An empty one would mean the top of the page.
}

// Where the reader is, which is no part of a link, but is kept for Back and for a reload.
const folds = [...document.querySelectorAll("main details")];
history.scrollRestoration = "manual";

function position() {
  return { top: scrollY, open: folds.map((fold) => fold.open) };
}

function rememberPosition() {
  history.replaceState({ ...history.state, ...position() }, "");
}

function restoreFolds({ open }) {
  if (open.length === folds.length) folds.forEach((fold, index) => (fold.open = open[index]));
}
