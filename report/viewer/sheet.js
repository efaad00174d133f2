// The page with its scores. Shapes are made once per page, and only recoloured when the view changes.
class Sheet {
  constructor(page) {
    const place = ([left, top, right, bottom]) => ({ x: left, y: top, width: Math.max(right - left, 2), height: Math.max(bottom - top, 2) });
    const explained = new Set(page.targets.flatMap((target) => target.words));
    const marked = (word) => ({ "data-word": word, class: explained.has(word) ? "explained" : "" });
    this.page = page;
    this.place = place;
    this.shapes = page.words.map((text, word) =>
      word < page.boxes.length ? svg("rect", { ...place(page.boxes[word]), ...marked(word) }) : html("span", marked(word), text),
    );
    [this.patches, this.chosen] = [svg("g"), svg("g", { class: "chosen" })];
    const underlines = [...explained].filter((word) => word < page.boxes.length).map((word) => page.boxes[word]);
    const drawing = svg(
      "svg",
      { viewBox: "0 0 1000 1000", preserveAspectRatio: "none", "aria-hidden": true },
      page.scan ? null : svg("g", { class: "typed" }, ...page.boxes.map((box, word) => this.typeset(place(box), page.words[word]))),
      this.patches,
      svg("g", {}, ...this.shapes.slice(0, page.boxes.length)),
      svg("path", { class: "underlines", d: underlines.map(([left, , right, bottom]) => `M${left} ${bottom + 1}H${right}`).join("") }),
      this.chosen,
    );
    const question = this.shapes.slice(page.boxes.length);
    const paper = html(
      "div",
      { class: "paper", tabindex: 0, role: "application", "aria-label": "The page. Arrow keys move between predictions." },
      page.scan ? html("img", { src: page.scan, alt: "" }) : null,
      drawing,
    );
    paper.style.setProperty("--aspect", page.aspect ?? 0.75);
    this.heading = html("h4");
    this.legend = html("div", { class: "legend" });
    this.panels = html("div", { class: "panels" });
    const asked = question.length ? html("p", { class: "question" }, html("small", {}, "Question"), ...question) : null;
    this.element = html("div", { class: "column" }, html("div", { class: "sheet" }, this.heading, this.legend, asked, paper), this.panels);
  }

  // Without a scan, each word is written into its box.
  typeset({ x, y, width, height }, word) {
    return svg("text", { x, y: y + 0.8 * height, "font-size": height, textLength: width, lengthAdjust: "spacingAndGlyphs" }, word);
  }

  show(view) {
    this.view = view;
    const paint = (shape, value) => {
      if (shape instanceof SVGElement) Object.assign(shape.style, { fill: hue(value), fillOpacity: strength(value, view.peak) });
      else shape.style.background = tint(value, view.peak);
    };
    this.shapes.forEach((shape, word) => {
      shape.classList.toggle("unseen", !view.words.has(word));
      paint(shape, view.words.get(word)?.value ?? 0);
    });
    if (this.patches.children.length !== view.patches.size) {
      const size = 1000 / view.side;
      const patch = (unit) => ({ "data-patch": unit, x: (unit % view.side) * size, y: Math.floor(unit / view.side) * size, width: size, height: size });
      this.patches.replaceChildren(...[...view.patches.keys()].map((unit) => svg("rect", patch(unit))));
    }
    for (const shape of this.patches.children) paint(shape, view.patches.get(+shape.dataset.patch).value);
    this.element.classList.toggle("image-only", view.modality === "image");

    const boxes = view.target.words.map((word) => this.page.boxes[word]).filter(Boolean);
    this.chosen.replaceChildren(...boxes.map(([left, top, right, bottom]) => svg("rect", this.place([left - 3, top - 3, right + 3, bottom + 3]))));
    this.chosen.append(...counterfactualBoxes(view).map((box) => svg("rect", { ...this.place(box), class: "removed" })));
    this.heading.textContent = view.window.methods.find(({ name }) => name === view.method).title;
    this.drawLegend(view);
    this.panels.replaceChildren(
      ...DocXEval.panels.flatMap(({ title, draw }) => {
        const content = draw(view);
        return content ? [html("div", { class: "panel" }, html("h4", {}, title), content)] : [];
      }),
    );
  }

  drawLegend({ peak, words, page }) {
    const scale = html(
      "div",
      { class: "scale" },
      html("i", { style: `background: linear-gradient(to right, ${tint(-1, 1)}, transparent, ${tint(1, 1)})` }),
      ...[-1, -0.25, 0, 0.25, 1].map((share) => html("span", {}, number(+(share * peak).toPrecision(2)).replace(/(\.\d*[1-9])0+$/, "$1"))),
    );
    this.legend.replaceChildren(...(peak ? [html("span", {}, "opposes"), scale, html("span", {}, "supports")] : ["Every score is zero."]));
    if (words.size < page.words.length) this.legend.append(html("span", { class: "unseen-key" }, "not seen by the model"));
  }

  // What to say about the word or patch under the pointer.
  describe({ word, patch }) {
    const mark = patch === undefined ? this.view.words.get(+word) : this.view.patches.get(+patch);
    if (!mark) return [html("b", {}, this.page.words[+word]), html("div", {}, "Not seen by the model for this prediction.")];
    const row = (...cells) => html("tr", {}, ...cells.map((cell) => html("td", {}, cell)));
    const parts = Object.entries(mark.parts);
    const rows = parts.map(([name, { score, sum }]) => row(name, number(score), number(sum)));
    if (parts.length > 1) rows.push(row(`whole ${mark.level ?? "word"}`, number(parts.reduce((all, [, { score }]) => all + score, 0)), number(parts.reduce((all, [, { sum }]) => all + sum, 0))));
    return [html("b", {}, markName(this.view, mark)), html("table", {}, row("", "weighted", "sum"), ...rows)];
  }
}
