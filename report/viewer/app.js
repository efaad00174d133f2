// The controls, the keyboard and the link. The selects hold the whole state.
document.addEventListener("DOMContentLoaded", () => {
  const root = document.getElementById("viewer");
  const entries = JSON.parse(root.querySelector("script").textContent);
  const controls = Object.fromEntries([...root.querySelectorAll("select")].map((select) => [select.name, select]));
  const [headline, columns, tip] = [".headline", ".columns", ".tip"].map((name) => root.querySelector(name));
  let page = null;
  let sheets = [];

  // Fills a select, keeping its choice (or taking the wanted one) where that is still on offer.
  function offer(select, options, ...wanted) {
    const choice = [wanted[0] ?? select.value, ...wanted.slice(1)].find((value) => options.some(([own]) => own === value));
    if (select.offered !== JSON.stringify(options)) select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
    select.offered = JSON.stringify(options);
    select.value = choice ?? options[0]?.[0];
  }

  const quote = ({ words }) => words.map((word) => page.words[word]).join(" ");

  function draw(wanted = {}) {
    const target = page.targets[controls.target.value];
    if (!target) {
      columns.replaceChildren();
      return (headline.textContent = "Nothing was explained on this page.");
    }
    const methods = target.window.methods.map(({ name, title }) => [name, title]);
    const present = DocXEval.MODALITIES.filter((_, index) => target.window.modality.includes(index));
    offer(controls.method, methods, wanted.method, "occlusion");
    offer(controls.other, [["", "nothing"], ...methods], wanted.other);
    const whole = present.includes("image") ? [["all", "all"], ["words", "whole words"]] : [["all", "whole words"]];
    offer(controls.modality, [...whole, ...present.map((name) => [name, name])], wanted.modality);
    offer(controls.zoom, ["word", ...Object.keys(page.structure ?? {})].map((level) => [level, level]), wanted.zoom);

    const shown = [controls.method.value, controls.other.value].filter(Boolean);
    shown.forEach((method, index) => (sheets[index] ??= new Sheet(page)).show(zoomed(DocXEval.view(page, target, method, controls.modality.value), controls.zoom.value)));
    if (columns.children.length !== shown.length) columns.replaceChildren(...shown.map((_, index) => sheets[index].element));
    columns.classList.toggle("two", shown.length > 1);

    const truth = target.correct === null ? "" : target.correct ? " That is correct." : " That is wrong.";
    headline.replaceChildren(
      "The model predicts ",
      html("b", {}, target.label),
      target.words.length ? ` for “${quote(target)}”` : "",
      ` at ${number(target.probability)}.${truth} With everything removed: ${number(target.baseline_probability)}.`,
    );
  }

  function remember() {
    const state = Object.entries(controls).map(([name, select]) => [name, select.value]);
    // Browsers refuse very frequent changes of address, as from a key held down.
    clearTimeout(remember.timer);
    remember.timer = setTimeout(() => history.replaceState(null, "", `#viewer?${new URLSearchParams(state.filter(([, value]) => value))}`), 100);
  }

  async function open(wanted = {}) {
    const entry = entries.find(({ key }) => key === (wanted.document ?? controls.document.value)) ?? entries[0];
    controls.document.value = entry.key;
    const loaded = await DocXEval.load(entry);
    if (controls.document.value !== entry.key) return; // another was chosen meanwhile
    [page, sheets] = [loaded, []];
    columns.replaceChildren();
    if (!page) return (headline.textContent = `${entry.source} is missing. Keep this page together with its folder.`);
    const titles = page.targets.map((target, index) => [`${index}`, target.words.length ? `${quote(target)}: ${target.label}` : target.label]);
    const first = `${page.targets.findIndex(({ label }) => label !== "O")}`;
    offer(controls.target, titles, wanted.target ?? first, first);
    draw(wanted);
    root.dataset.showing = entry.key;
  }

  function choose(select, index) {
    select.selectedIndex = (index + select.length) % select.length;
    draw();
    remember();
  }

  // The nearest target above or below, where a step sideways counts for less than one along.
  function neighbour(direction) {
    const centre = ({ words }) => {
      const box = page.boxes[words[0]];
      return box ? [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2] : [NaN, NaN];
    };
    const [x, y] = centre(page.targets[controls.target.value]);
    const costs = page.targets.map(centre).map(([u, v]) => ((v - y) * direction > 5 ? Math.abs(v - y) + Math.abs(u - x) / 3 : Infinity));
    const least = Math.min(...costs);
    return least < Infinity ? costs.indexOf(least) : controls.target.selectedIndex;
  }

  root.addEventListener("change", async ({ target }) => {
    if (target === controls.document) await open();
    else if (page) draw();
    remember();
  });
  columns.addEventListener("click", ({ target: shape }) => {
    const own = page.targets.flatMap(({ words }, index) => (words.includes(+shape.dataset.word) ? [index] : []));
    // A word can have several targets, such as an answer's start and end; clicks go through them.
    if (own.length) choose(controls.target, own[(own.indexOf(controls.target.selectedIndex) + 1) % own.length]);
  });
  columns.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    const step = (select, by) => choose(select, select.selectedIndex + by);
    const act = {
      arrowright: () => step(controls.target, 1),
      arrowleft: () => step(controls.target, -1),
      arrowdown: () => choose(controls.target, neighbour(1)),
      arrowup: () => choose(controls.target, neighbour(-1)),
      m: () => step(controls.method, event.shiftKey ? -1 : 1),
      l: () => step(controls.modality, event.shiftKey ? -1 : 1),
    }[event.key.toLowerCase()];
    if (!act) return;
    event.preventDefault();
    tip.hidden = true;
    act();
  });
  for (const type of ["pointermove", "click"])
    columns.addEventListener(type, ({ target: shape, clientX, clientY }) => {
      tip.hidden = !shape.matches("[data-word], [data-patch]");
      if (tip.hidden) return;
      tip.replaceChildren(...sheets.find(({ element }) => element.contains(shape)).describe(shape.dataset));
      tip.style.left = `${Math.max(4, Math.min(clientX + 14, innerWidth - tip.offsetWidth - 20))}px`;
      tip.style.top = `${clientY + tip.offsetHeight + 24 > innerHeight ? clientY - tip.offsetHeight - 12 : clientY + 18}px`;
    });
  columns.addEventListener("pointerleave", () => (tip.hidden = true));
  addEventListener("scroll", () => (tip.hidden = true), { passive: true });

  const groups = new Map();
  for (const { key, title, group } of entries) {
    if (group && !groups.has(group)) groups.set(group, controls.document.appendChild(html("optgroup", { label: group })));
    (groups.get(group) ?? controls.document).append(new Option(title, key));
  }
  const linked = () => location.hash.startsWith("#viewer?");
  const follow = () =>
    open({ other: "", ...Object.fromEntries(new URLSearchParams(location.hash.slice("#viewer?".length))) }).then(() => root.scrollIntoView());
  addEventListener("hashchange", () => linked() && follow());
  if (linked()) follow();
  else open();
});
