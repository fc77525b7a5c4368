// A cell, a figure or a fold has the numbers of its scopes: the platforms, libraries and algorithms that it is of.
const FILTERS = ["platform", "library", "algorithm"];
const form = document.querySelector("#filters");
const main = document.querySelector("main");
let passing = scopes.all.map(() => true);

const scopesOf = (element) => element.dataset.scope.split(" ");
const passes = (element) => scopesOf(element).some((number) => passing[number]);
const resultPasses = (id) => passing[scopes.ofResults[id]] ?? true;
const hide = (element, hidden) => element.classList.toggle("filtered", hidden);

// Whether these have scopes, of which none passes.
function allFail(elements) {
  const scoped = elements.filter((element) => element.dataset.scope);
  return scoped.length > 0 && !scoped.some(passes);
}

const inside = (element) => [element, ...element.querySelectorAll("[data-scope]")];

function filterTable(table) {
  const [headings, ...rows] = table.rows;
  rows.forEach((row) => hide(row, allFail([...row.cells])));
  const left = rows.filter((row) => !row.classList.contains("filtered"));
  for (let column = 1; column < headings.cells.length; column++) {
    const cells = left.map((row) => row.cells[column]);
    const hidden = allFail(cells);
    [headings.cells[column], ...cells].forEach((cell) => hide(cell, hidden));
  }
  left.forEach((row, index) => {
    row.classList.toggle("again", index > 0 && row.cells[0].textContent === left[index - 1].cells[0].textContent);
  });
}

// A heading goes with all that is under it.
function filterUnder(heading) {
  const group = [heading];
  const ends = heading.tagName === "H3" ? "h3" : "h3, h4";
  for (let next = heading.nextElementSibling; next && !next.matches(ends); next = next.nextElementSibling) group.push(next);
  if (allFail(group.flatMap(inside))) group.forEach((element) => hide(element, true));
}

function applyFilters(choices) {
  const chosen = FILTERS.map((name) => [name, choices.getAll(name)]).filter(([, values]) => values.length);
  const now = scopes.all.map((scope) => chosen.every(([name, values]) => !(name in scope) || values.includes(scope[name])));
  for (const control of form.querySelectorAll("input, select")) {
    if (control.type === "checkbox") control.checked = choices.getAll(control.name).includes(control.value);
    else control.value = choices.get(control.name) ?? "";
  }
  const said = document.querySelector("#filtered");
  said.hidden = !chosen.length;
  said.firstElementChild.textContent = `Tables and figures show only ${chosen.map(([, values]) => values.join(" or ")).join("; ")}.`;
  if (String(now) === String(passing)) return;
  passing = now;
  main.querySelectorAll(".filtered").forEach((element) => hide(element, false));
  main.querySelectorAll("table").forEach(filterTable);
  main.querySelectorAll(".table, figure, .gallery, details").forEach((element) => {
    hide(element, element.dataset.scope ? !passes(element) : allFail(inside(element)));
  });
  main.querySelectorAll(":not(summary) > :is(h3, h4)").forEach(filterUnder);
  // A platform that was asked for by name is not left folded.
  if (choices.has("platform")) main.querySelectorAll("details.place:not(.filtered)").forEach((fold) => (fold.open = true));
}

// A view offers only the filters that would change it.
function offerFilters(view, choices) {
  const numbers = new Set([...view.querySelectorAll("[data-scope]")].flatMap(scopesOf));
  for (const group of form.querySelectorAll("fieldset")) {
    const values = new Set([...numbers].map((number) => scopes.all[number][group.name]).filter(Boolean));
    group.hidden = values.size < 2 && !choices.has(group.name);
  }
  if (allFail(inside(view))) document.querySelector("#filtered span").textContent += " This view has none of that.";
}
