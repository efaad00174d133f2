// The controls, the keyboard and the link. The selects hold the whole state.
document.addEventListener("DOMContentLoaded", () => {
  const root = document.getElementById("viewer");
  const entries = JSON.parse(root.querySelector("script").textContent);
  const controls = Object.fromEntries([...root.querySelectorAll(".controls [name]")].map((control) => [control.name, control]));
  const [place, notes, area, tip, record] = [".place", ".notes", ".columns", ".tip", ".record"].map((name) => root.querySelector(name));
  const shared = html("div", { class: "panels shared" });
  const framed = location.protocol === "about:"; // in a notebook, which lets a frame neither print nor change its address
  let page = null;
  let columns = [];

  // Fills a select, keeping its choice (or taking the wanted one) where that is still on offer.
  function offer(select, options, ...wanted) {
    const choice = [wanted[0] ?? select.value, ...wanted.slice(1)].find((value) => options.some(([own]) => own === value));
    if (select.offered !== JSON.stringify(options)) select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
    select.offered = JSON.stringify(options);
    select.value = choice ?? options[0]?.[0];
    select.parentElement.hidden = options.length < (select === controls.target ? 1 : 2);
  }

  const chosen = () => page.targets.find(({ key }) => key === controls.target.value);

  function offerFor(target, wanted) {
    const { methods, kinds, regions, mark } = target.window;
    offer(controls.method, methods, wanted.method, page.methods[0]);
    offer(controls.other, methods.length > 1 ? [["", "nothing"], ...methods] : [], wanted.other ?? (controls.other.length ? null : page.methods[1]));
    const worded = mark.some((id) => id < page.words.length);
    const whole = regions.length && worded && kinds.length > 2 ? [["words", "whole words"]] : [];
    offer(controls.modality, [["all", "everything"], ...whole, ...(kinds.length > 1 ? kinds : [])], wanted.modality);
    offer(controls.level, ["word", ...(worded ? Object.keys(page.structure) : [])].map((level) => [level, level]), wanted.level);
    const listed = ({ key, title, place, stories }) => {
      const { verdict, short } = stories[controls.method.value];
      return [key, `${SIGNS[verdict]} ${title}${place} – ${short}`];
    };
    offer(controls.target, page.targets.map(listed), target.key);
  }

  function draw(wanted = {}) {
    const target = [wanted.target ?? controls.target.value, page.first].map((own) => page.targets.find(({ key }) => key === own)).find(Boolean);
    if (target) offerFor(target, wanted);
    else offer(controls.target, []);
    offer(controls.zoom, [100, 150, 200, 300, 400].map((size) => [`${size}`, `${size}%`]), wanted.zoom);
    area.style.setProperty("--zoom", controls.zoom.value / 100);
    area.classList.toggle("zoomed", controls.zoom.selectedIndex > 0);

    const methods = target ? [controls.method.value, controls.other.value].filter(Boolean) : [null];
    const views = methods.map((method) => target && DocXEval.view(page, target, method, controls.modality.value, controls.level.value));
    const two = views.length > 1;
    views.forEach((view, index) => (columns[index] ??= new Column(page)).show(view, DocXEval.panels.filter((panel) => !(two && panel.shared))));
    shared.replaceChildren(...(two ? drawPanels(views[0], DocXEval.panels.filter((panel) => panel.shared)) : []));
    if (area.children.length !== views.length + 1) area.replaceChildren(...views.map((_, index) => columns[index].element), shared);
    area.classList.toggle("two", two);
  }

  // Shows the chosen field in each pane. With `whole`, the window scrolls to it too.
  function reveal(whole) {
    for (const { sheet } of columns) sheet.reveal(chosen()?.words[0], whole && sheet.pane === document.activeElement);
  }

  function remember() {
    if (framed) return;
    const state = [...root.querySelectorAll("select")].filter(({ length }) => length).map(({ name, value }) => [name, value]);
    // Browsers refuse very frequent changes of address, as from a key held down.
    clearTimeout(remember.timer);
    remember.timer = setTimeout(() => history.replaceState(null, "", `#viewer?${new URLSearchParams(state)}`), 100);
  }

  async function open(wanted = {}) {
    const asked = wanted.document ?? controls.document.value;
    const entry = entries.find(({ key }) => key === asked) ?? entries[0];
    controls.document.value = entry.key;
    const loaded = await DocXEval.load(entry);
    if (controls.document.value !== entry.key) return; // another was chosen meanwhile
    const focused = area.contains(document.activeElement);
    [page, columns] = [loaded, []];
    area.replaceChildren();
    place.textContent = entry.title;
    controls.previous.disabled = entry === entries[0];
    controls.next.disabled = entry === entries.at(-1);
    const lost = entry.key !== asked || (wanted.target && !page?.targets.some(({ key }) => key === wanted.target));
    const said = page?.notes ?? [`${entry.source} is missing. Keep this page together with its folder.`];
    notes.replaceChildren(...[...(lost ? ["What the link points to is no longer here, so something else is shown."] : []), ...said].map((note) => html("li", {}, note)));
    record.replaceChildren(...Object.entries(page?.record ?? {}).map(([name, value]) => html("div", {}, html("dt", {}, name), " ", html("dd", {}, value))));
    if (!page) return;
    draw({ target: page.first, ...wanted });
    if (focused) columns[0].sheet.pane.focus({ preventScroll: true });
    reveal(true);
    root.dataset.showing = entry.key;
  }

  async function choose(select, index, whole = false) {
    if (!(index in select.options)) return;
    select.selectedIndex = index;
    if (select === controls.document) await open();
    else if (page) draw();
    if (select === controls.target || select === controls.zoom) reveal(whole);
    remember();
  }
  const step = (select, by) => choose(select, select.selectedIndex + by, true);
  const cycle = (select, by) => choose(select, (select.selectedIndex + by + select.length) % select.length, true);

  // The nearest target above or below, where a step sideways counts for less than one along.
  function neighbour(direction) {
    const centre = (target) => {
      const box = page.boxes[target?.words[0]];
      return box ? [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2] : [NaN, NaN];
    };
    const [x, y] = centre(chosen());
    const costs = page.targets.map(centre).map(([u, v]) => ((v - y) * direction > 5 ? Math.abs(v - y) + Math.abs(u - x) / 3 : Infinity));
    const least = Math.min(...costs);
    return least < Infinity ? costs.indexOf(least) : -1;
  }

  root.addEventListener("change", ({ target }) => choose(target, target.selectedIndex));
  controls.previous.addEventListener("click", () => step(controls.document, -1));
  controls.next.addEventListener("click", () => step(controls.document, 1));
  controls.print.addEventListener("click", () => print());
  area.addEventListener("click", ({ target: shape }) => {
    const own = page.targets.flatMap(({ words }, index) => (words.includes(+shape.dataset.word) ? [index] : []));
    if (!own.length) return;
    // A word can have several targets, such as an answer's start and end; clicks go through them.
    controls.target.selectedIndex = own[(own.indexOf(controls.target.selectedIndex) + 1) % own.length];
    draw();
    remember();
  });
  area.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !event.target.matches(".pane")) return;
    // With one prediction or none, the arrows keep their usual job of scrolling.
    const arrows = page.targets.length > 1 && {
      arrowright: () => cycle(controls.target, 1),
      arrowleft: () => cycle(controls.target, -1),
      arrowdown: () => choose(controls.target, neighbour(1), true),
      arrowup: () => choose(controls.target, neighbour(-1), true),
    };
    const act = {
      ...arrows,
      m: () => cycle(controls.method, event.shiftKey ? -1 : 1),
      l: () => cycle(controls.modality, event.shiftKey ? -1 : 1),
      n: () => step(controls.document, 1),
      p: () => step(controls.document, -1),
      "+": () => step(controls.zoom, 1),
      "-": () => step(controls.zoom, -1),
    }[event.key.toLowerCase()];
    if (!act) return;
    event.preventDefault();
    act();
  });
  followPointer(area, tip, (element) => (columns.find((column) => column.element.contains(element)) ?? columns[0]).sheet);

  const groups = new Map();
  for (const { key, title, group } of entries) {
    if (group && !groups.has(group)) groups.set(group, controls.document.appendChild(html("optgroup", { label: group })));
    (groups.get(group) ?? controls.document).append(new Option(title, key));
  }
  for (const select of root.querySelectorAll("select")) select.parentElement.hidden = !select.length;
  root.querySelector(".stepper").hidden = entries.length < 2;
  root.querySelector(".linked").hidden = framed;
  controls.print.hidden = framed || !root.closest(".alone"); // a report would be printed whole
  const linked = () => location.hash.startsWith("#viewer?");
  const follow = (scroll = true) => open(Object.fromEntries(new URLSearchParams(location.hash.slice("#viewer?".length)))).then(() => scroll && root.scrollIntoView());
  addEventListener("hashchange", () => linked() && follow());
  if (linked()) follow(performance.getEntriesByType("navigation")[0]?.type !== "back_forward"); // Back keeps the reader's place
  else open();
});
