// The page with its scores. Words' shapes are made once per page, and only recoloured when the view changes.
const rectangle = ([left, top, right, bottom], margin = 0) => ({
  x: left - margin,
  y: top - margin,
  width: Math.max(right - left, 2) + 2 * margin,
  height: Math.max(bottom - top, 2) + 2 * margin,
});

class Sheet {
  constructor(page) {
    const explained = new Set(page.targets.flatMap((target) => target.words));
    const marked = (word) => ({ "data-word": word, class: explained.has(word) ? "explained" : "" });
    this.page = page;
    this.unseen = new Set(page.unseen);
    this.shapes = page.words.map((text, word) =>
      word < page.boxes.length ? svg("rect", { ...rectangle(page.boxes[word]), ...marked(word) }) : html("span", marked(word), text),
    );
    [this.regions, this.chosen, this.pointed] = [svg("g"), svg("g", { class: "chosen" }), svg("g", { class: "pointed" })];
    const underlines = [...explained].map((word) => page.boxes[word]);
    const drawing = svg(
      "svg",
      { viewBox: "0 0 1000 1000", preserveAspectRatio: "none", "aria-hidden": true },
      page.scan ? null : svg("g", { class: "typed" }, ...page.boxes.map((box, word) => this.typeset(rectangle(box), page.words[word]))),
      this.regions,
      svg("g", {}, ...this.shapes.slice(0, page.boxes.length)),
      svg("path", { class: "underlines", d: underlines.map(([left, , right, bottom]) => `M${left} ${bottom + 1}H${right}`).join("") }),
      this.chosen,
      this.pointed,
    );
    [this.ranks, this.spot] = [html("div", { class: "ranks", "aria-hidden": true }), html("div", { class: "spot" })];
    const paper = html("div", { class: "paper" }, page.scan ? html("img", { src: page.scan, alt: "" }) : null, drawing, this.ranks, this.spot);
    this.pane = html("div", { class: "pane", tabindex: 0, role: "application", "aria-label": "The page. Arrow keys move between predictions." }, paper);
    this.pane.style.setProperty("--aspect", page.aspect ?? 0.75);
    this.legend = html("div", { class: "legend" });
    const question = this.shapes.slice(page.boxes.length);
    const asked = question.length ? html("p", { class: "question" }, html("small", {}, "Question"), ...question) : null;
    this.element = html("div", { class: "sheet" }, this.legend, asked, html("div", { class: "room" }, this.pane));
  }

  // Without a scan, each word is written into its box.
  typeset({ x, y, width, height }, word) {
    return svg("text", { x, y: y + 0.8 * height, "font-size": height, textLength: width, lengthAdjust: "spacingAndGlyphs" }, word);
  }

  // Why a word has no score: "unseen" or "elsewhere". A model that is given only pixels leaves every word without one.
  absence(word) {
    if (!this.view?.marks.some(({ region }) => !region) || this.view.byId.has(word)) return null;
    return this.unseen.has(word) ? "unseen" : "elsewhere";
  }

  absenceText(absence) {
    return absence === "unseen" ? "not seen by the model" : this.page.outside;
  }

  // With no view, the page is shown bare.
  show(view) {
    this.view = view;
    const paint = (shape, id) => {
      const value = view?.byId.get(id)?.value ?? 0;
      if (shape instanceof SVGElement) Object.assign(shape.style, { fill: hue(value), fillOpacity: strength(value, view?.peak) });
      else shape.style.background = tint(value, view?.peak);
    };
    const absences = this.shapes.map((shape, word) => {
      const absence = this.absence(word);
      for (const name of ["unseen", "elsewhere"]) shape.classList.toggle(name, name === absence);
      paint(shape, word);
      return absence;
    });
    if (!view) return;
    if (this.window !== view.window) {
      const shape = ({ box }, index) => svg("rect", { ...rectangle(box), "data-region": this.page.words.length + index });
      this.regions.replaceChildren(...view.window.regions.map(shape));
      this.window = view.window;
    }
    for (const shape of this.regions.children) paint(shape, +shape.dataset.region);
    this.element.classList.toggle("regions-only", view.ranked.length > 0 && view.ranked.every(({ region }) => region));

    const removed = marksIn(view.target.counterfactual?.sentence ?? []);
    this.chosen.replaceChildren(...this.outlines(view.target.words, 3), ...this.outlines(removed, 1, { class: "removed" }));
    this.pointed.replaceChildren();
    const placed = view.strongest.filter(({ ids }) => view.boxOf(ids[0]));
    this.ranks.replaceChildren(...placed.map(({ ids, rank }) => this.moved(html("span", {}, `${rank}`), view.boxOf(ids[0]))));
    this.drawLegend(view, new Set(absences.filter(Boolean)));
  }

  outlines(ids, margin, attributes = {}) {
    return ids.map(this.view.boxOf).filter(Boolean).map((box) => svg("rect", { ...rectangle(box, margin), ...attributes }));
  }

  moved(element, [left, top]) {
    Object.assign(element.style, { left: `max(${left / 10}%, 8px)`, top: `max(${top / 10}%, 13px)` });
    return element;
  }

  point(ids) {
    this.pointed.replaceChildren(...this.outlines(ids, 5));
  }

  // Brings a mark into the middle of a zoomed pane and, with `whole`, onto the screen.
  reveal(id, whole) {
    const box = this.view?.boxOf(id);
    if (!box) return;
    Object.assign(this.moved(this.spot, box).style, { width: `${(box[2] - box[0]) / 10}%`, height: `${(box[3] - box[1]) / 10}%` });
    const { offsetLeft, offsetTop, offsetWidth } = this.spot;
    this.pane.scrollTo(offsetLeft + (offsetWidth - this.pane.clientWidth) / 2, offsetTop - this.pane.clientHeight / 2);
    if (whole) this.spot.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  drawLegend({ peak, window, method, target }, absences) {
    const scale = html(
      "div",
      { class: "scale" },
      html("i", { style: `background: linear-gradient(to right, ${tint(-1, 1)}, transparent, ${tint(1, 1)})` }),
      ...[-1, -0.25, 0, 0.25, 1].map((share) => html("span", {}, number(share * peak, 2))),
    );
    const key = (name, text) => html("span", { class: `key-${name}` }, text);
    const noise = window.noise[method]?.[target.index];
    const title = new Map(window.methods).get(method);
    this.legend.replaceChildren(
      html("h4", {}, title, html("small", {}, ` explaining the ${window.unit}`)),
      peak ? html("div", { class: "ramp" }, html("span", {}, "opposes"), scale, html("span", {}, "supports")) : html("div", { class: "ramp" }, "No score stands out."),
      html(
        "p",
        {},
        target.words.length ? key("chosen", "explained here") : null,
        this.page.targets.length > 1 && target.words.length ? key("other", "other predictions") : null,
        ...[...absences].map((absence) => key(absence, this.absenceText(absence))),
        noise ? html("span", {}, `Scores within ±${number(noise, 2)} may be noise, and have no colour.`) : null,
      ),
    );
  }

  // What to say about a word or region.
  describe(id) {
    const mark = this.view?.byId.get(id);
    if (!mark) return [html("b", {}, this.page.words[id]), this.absence(id) ? html("div", {}, `This word is ${this.absenceText(this.absence(id))}.`) : ""];
    const rows = [...mark.parts, ...(mark.parts.size > 1 ? [[`whole ${this.view.level}`, mark.total]] : [])];
    const table = html("table", {}, ...rows.map(([name, score]) => html("tr", {}, html("td", {}, name), html("td", {}, number(score)))));
    return [html("b", {}, mark.name), table, mark.clear ? "" : html("div", {}, "This is too small to tell from noise.")];
  }
}
