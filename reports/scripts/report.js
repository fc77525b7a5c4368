// The page follows its address, so that a link, Back and a reload all show the same.
const nav = document.querySelector("nav");
const readers = [...document.querySelectorAll(".reader")];
let shownHash;

function showChoices({ place, choices }) {
  const target = document.getElementById(place);
  const view = target?.closest(".reader") ?? readers[0];
  readers.forEach((each, index) => {
    each.hidden = each !== view;
    nav.children[index].ariaCurrent = each === view ? "page" : null;
  });
  const tab = nav.querySelector("[aria-current]");
  nav.scrollLeft = tab.offsetLeft - (nav.clientWidth - tab.offsetWidth) / 2;
  for (const menu of document.querySelectorAll(".views select")) {
    menu.selectedIndex = Math.max([...menu.options].findIndex((option) => option.value === choices.get(menu.name)), 0);
    menu.closest(".views").querySelectorAll(".view").forEach((each, index) => (each.hidden = index !== menu.selectedIndex));
  }
  applyFilters(choices);
  offerFilters(view, choices);
  return target;
}

// With no `position`, it goes to the address's place.
async function show(position) {
  const address = readAddress();
  shownHash = location.hash;
  delete document.body.dataset.drawn;
  const target = showChoices(address);
  if (position?.open) restoreFolds(position);
  if (!position) for (let fold = target?.closest("details"); fold; fold = fold.parentElement.closest("details")) fold.open = true;
  const drawn = drawVisible();
  if (position) scrollTo(0, position.top);
  else if (target?.matches(".reader")) scrollTo(0, main.offsetTop);
  else target?.scrollIntoView();
  showEvidence(address.results);
  await drawn;
  document.body.dataset.drawn = "";
}

function go(changes) {
  rememberPosition();
  const hash = hashOf({ ...readAddress(), ...changes });
  if (hash !== location.hash) history.pushState({ opensResults: Boolean(changes.results) }, "", hash);
  show(changes.place ? null : { top: scrollY });
  rememberPosition();
}

// A link within the page keeps the reader's choices.
function follow(link) {
  if (!link.startsWith("#")) return location.assign(link);
  const { place, results } = readAddress(link);
  go(results ? { results } : { place, results });
}

addEventListener("click", (event) => {
  const link = event.target.closest("a[href^='#']");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  follow(link.getAttribute("href"));
});

addEventListener("change", ({ target: control }) => {
  const { choices } = readAddress();
  const values = form.contains(control) ? new FormData(form).getAll(control.name) : [control.value];
  choices.delete(control.name);
  values.filter(Boolean).forEach((value) => choices.append(control.name, value));
  go({ choices });
});

document.querySelector("#filtered button").addEventListener("click", () => {
  const { choices } = readAddress();
  FILTERS.forEach((name) => choices.delete(name));
  go({ choices });
});

dialog.addEventListener("close", () => {
  const address = readAddress();
  if (dialog.open || !address.results) return;
  if (history.state?.opensResults) return history.back();
  history.replaceState(history.state, "", hashOf({ ...address, results: "" }));
  shownHash = location.hash;
});

const returned = () => show(history.state?.open ? history.state : null);
addEventListener("popstate", returned);
addEventListener("hashchange", () => location.hash === shownHash || returned());
returned();

let resting;
function rememberSoon() {
  clearTimeout(resting);
  resting = setTimeout(() => printing || rememberPosition(), 200);
}
addEventListener("scroll", rememberSoon);
addEventListener("beforeunload", rememberPosition);
addEventListener("toggle", () => (drawVisible(), rememberSoon()), true);
addEventListener("resize", drawVisible);

// The bar of views and a figure's legend stay at the top, where they must not cover the focus.
addEventListener("focusin", ({ target }) => {
  if (!target.closest(".reader") || !target.matches(":focus-visible")) return;
  requestAnimationFrame(() => {
    const cover = target.closest(".gallery")?.querySelector(":scope > .legend") ?? nav;
    const overlap = cover.getBoundingClientRect().bottom - target.getBoundingClientRect().top;
    if (overlap > 0) scrollBy(0, -overlap - 8);
  });
});

// Paper has every view, and cannot be unfolded.
let beforePrinting;
addEventListener("beforeprint", () => {
  if (!printing) beforePrinting = position();
  printing = true;
  readers.forEach((view) => (view.hidden = false));
  folds.forEach((fold) => (fold.open = true));
  drawVisible();
});
addEventListener("afterprint", () => {
  printing = false;
  document.body.classList.remove("answer-only");
  show(beforePrinting);
});
document.querySelector("#print-answer")?.addEventListener("click", () => {
  document.body.classList.add("answer-only");
  print();
});
