// The address holds the chosen tabs and the open folds, so that Back, a reload or a link shows the same.
function keep(change) {
  const address = new URL(location);
  change(address.searchParams);
  history.replaceState(history.state, "", address);
}
const asked = new URLSearchParams(location.search);
// An element's name in the address: its section, and its place among the like of it there.
function nameOf(element, selector) {
  const section = element.closest("section");
  return `${section.id}.${[...section.querySelectorAll(selector)].indexOf(element) + 1}`;
}

// Turns each .tabs element's children into tabs. Without scripts, they all show.
for (const group of document.querySelectorAll(".tabs")) {
  const panels = [...group.children];
  if (panels.length < 2) continue;
  const name = nameOf(group, ".tabs");
  const bar = Object.assign(document.createElement("div"), { className: "choices" });
  bar.setAttribute("role", "group");
  bar.setAttribute("aria-label", group.dataset.label);
  bar.append(Object.assign(document.createElement("span"), { textContent: group.dataset.label }));
  const buttons = panels.map((panel) => Object.assign(document.createElement("button"), { textContent: panel.dataset.tab }));
  const choose = (chosen) =>
    panels.forEach((panel, index) => {
      panel.hidden = index !== chosen;
      buttons[index].setAttribute("aria-pressed", index === chosen);
    });
  buttons.forEach((button, index) =>
    button.addEventListener("click", () => {
      choose(index);
      keep((query) => (index ? query.set(name, button.textContent) : query.delete(name)));
    }),
  );
  bar.append(...buttons);
  group.prepend(bar);
  choose(Math.max(panels.findIndex((panel) => panel.dataset.tab === asked.get(name)), 0));
}

for (const fold of document.querySelectorAll("section details:not(#viewer *)")) {
  const name = nameOf(fold, "details");
  fold.open = asked.has("open", name);
  fold.firstElementChild.addEventListener("click", () => keep((query) => query[fold.open ? "delete" : "append"]("open", name)));
}

// A table that is wider than its room is set as one card per row.
const rooms = new WeakMap();
function fit(box) {
  if (!box.clientWidth || rooms.get(box) === box.clientWidth) return;
  rooms.set(box, box.clientWidth);
  box.classList.remove("stacked");
  if (box.scrollWidth <= box.clientWidth + 1) return;
  const [header, ...rows] = box.firstElementChild.rows;
  for (const row of rows) for (const cell of row.cells) cell.dataset.column = header.cells[cell.cellIndex].textContent;
  box.classList.add("stacked");
}
const fitting = new ResizeObserver((changes) => requestAnimationFrame(() => changes.forEach(({ target }) => fit(target))));
for (const box of document.querySelectorAll(".fitted")) {
  fit(box); // at once, so that the browser can restore the reader's place
  fitting.observe(box);
}

// Marks the section being read in the contents.
const reading = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes)
      document.querySelector(`nav a[href="#${target.id}"]`).classList.toggle("current", isIntersecting);
  },
  { rootMargin: "-20% 0px -79% 0px" },
);
document.querySelectorAll("main > section").forEach((section) => reading.observe(section));
