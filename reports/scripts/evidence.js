// The samples and provenance of the results that the address names. Text only ever goes in as text.
const dialog = document.querySelector("dialog");
const MOST_UNFOLDED = 3;

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function factsOf(value) {
  if (Array.isArray(value)) return element("span", {}, ...value.flatMap((each) => [factsOf(each), " "]));
  if (value === null || typeof value !== "object") return element("span", { className: "fact" }, String(value ?? "unknown"));
  const pair = ([key, inner]) => [element("dt", {}, key.replaceAll("_", " ")), element("dd", {}, factsOf(inner))];
  return element("dl", {}, ...Object.entries(value).flatMap(pair));
}

function folding(title, ...children) {
  return element("details", {}, element("summary", {}, title), ...children);
}

// A dot for each sample, the first at the top, over a band that is the interval.
function strip({ samples, interval, span, ends }) {
  const share = (value) => (span[1] > span[0] ? (100 * (value - span[0])) / (span[1] - span[0]) : 50);
  const dot = (value, index) =>
    element("i", { className: "sample", style: `left: ${share(value)}%; top: ${(85 * (index + 0.5)) / samples.length}%` });
  const band = interval.length
    ? [element("i", { className: "interval", style: `left: ${share(interval[0])}%; right: ${100 - share(interval[1])}%` })]
    : [];
  return [
    element("div", { className: "strip" }, ...band, ...samples.map(dot)),
    element("div", { className: "ends quiet" }, ...ends.map((end) => element("span", {}, end))),
  ];
}

function article(id, unfolded) {
  if (!Object.hasOwn(evidence.results, id)) {
    const why = "The link may be to another run's report, or the result may have become invalid since.";
    return element("article", {}, element("h3", {}, `Result ${id} is not on this page`), element("p", {}, why));
  }
  const result = evidence.results[id];
  const badges = result.marks.flatMap((mark) => [" ", element("span", { className: "badge mark" }, mark)]);
  const listing = element("p", { className: "samples quiet" }, result.samples.join(", "));
  const more = [
    ...(result.samples.length ? [...strip(result), folding(`The samples, in ${result.unit}`, listing)] : []),
    ...result.parts.map((index) => folding(evidence.parts[index].title, factsOf(evidence.parts[index].facts))),
  ];
  return element(
    "article",
    {},
    element("h3", {}, result.title),
    element("p", {}, element("b", { className: "estimate" }, result.estimate), ...badges),
    element("p", { className: "quiet" }, `Result ${id}. ${result.basis}`),
    ...(unfolded ? more : [folding("Samples and provenance", ...more)]),
  );
}

function showEvidence(results) {
  if (!results) return dialog.close();
  const ids = results.split("-");
  dialog.lastElementChild.replaceChildren(...ids.map((id) => article(id, ids.length <= MOST_UNFOLDED)));
  if (!dialog.open) dialog.showModal();
  dialog.scrollTop = 0;
}

dialog.addEventListener("click", ({ clientX, clientY }) => {
  const box = dialog.getBoundingClientRect();
  const outside = clientX < box.left || clientX > box.right || clientY < box.top || clientY > box.bottom;
  if (outside && (clientX || clientY)) dialog.close(); // A key's click is at 0, 0.
});
