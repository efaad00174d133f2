// Turns each .tabs element's children into tabs. Without scripts, they all show.
for (const group of document.querySelectorAll(".tabs")) {
  const panels = [...group.children];
  if (panels.length < 2) continue;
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
  buttons.forEach((button, index) => button.addEventListener("click", () => choose(index)));
  bar.append(...buttons);
  group.prepend(bar);
  choose(0);
}

// Says so where a figure or table is wider than the screen, since phones hide scroll bars.
const fitting = new ResizeObserver((changes) => {
  const boxes = changes.map(({ target }) => [target, target.scrollWidth > target.clientWidth + 2]);
  for (const [box, wider] of boxes) box.classList.toggle("wider", wider);
});
document.querySelectorAll(".scroll").forEach((box) => fitting.observe(box));

// Marks the section being read in the contents.
const reading = new IntersectionObserver(
  (changes) => {
    for (const { target, isIntersecting } of changes)
      document.querySelector(`nav a[href="#${target.id}"]`).classList.toggle("current", isIntersecting);
  },
  { rootMargin: "-20% 0px -79% 0px" },
);
document.querySelectorAll("main > section").forEach((section) => reading.observe(section));
