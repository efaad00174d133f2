// One method's account of a prediction: the headline with its check, the page, and the panels.
function drawPanels(view, panels) {
  return panels.flatMap(({ title, draw }) => {
    const content = draw(view);
    return content ? [html("div", { class: "panel" }, html("h4", {}, title), content)] : [];
  });
}

// The drop for the method's choice, above those for the random choices.
function checkChart([drop, ...random]) {
  const [low, high] = [Math.min(0, drop, ...random), Math.max(0, drop, ...random)];
  const x = (value) => 96 + (198 * (value - low)) / (high - low || 1);
  return svg(
    "svg",
    { class: "chance", viewBox: "0 0 300 44", "aria-hidden": true },
    svg("text", { y: 12 }, "ranked highest"),
    svg("text", { y: 28 }, "random choices"),
    svg("path", { d: `M${x(0)} 0V32M${x(low)} 32H${x(high)}` }),
    svg("text", { x: x(0), y: 43, "text-anchor": "middle" }, "0"),
    x(high) - x(0) > 110 ? svg("text", { x: 300, y: 43, "text-anchor": "end" }, `a drop of ${number(high, 2)}`) : null,
    ...random.map((value) => svg("circle", { class: "random", cx: x(value), cy: 24, r: 3 })),
    svg("circle", { cx: x(drop), cy: 8, r: 4.5 }),
  );
}

class Column {
  constructor(page) {
    this.sheet = new Sheet(page);
    this.headline = html("div", { class: "headline", role: "status" });
    this.panels = html("div", { class: "panels" });
    this.element = html("div", { class: "column" }, html("div", { class: "story" }, this.headline, this.panels), this.sheet.element);
  }

  show(view, panels) {
    this.sheet.show(view);
    if (!view) return this.headline.replaceChildren(html("p", { class: "prediction" }, "There is no prediction to explain on this page."));
    const { target, story } = view;
    const check = html(
      "div",
      { class: `check ${story.verdict}` },
      html("strong", {}, `${SIGNS[story.verdict]} ${story.long}`),
      html("p", {}, story.reason),
      story.drops && story.verdict !== "self_contained" ? checkChart(story.drops) : null,
    );
    this.headline.replaceChildren(
      html("p", { class: "prediction" }, ...sentence(target.prediction)),
      html("p", { class: "causes" }, ...sentence(story.causes)),
      check,
      html("p", { class: "note figures" }, `${story.figures} ${target.ends}`),
    );
    this.panels.replaceChildren(...drawPanels(view, panels));
  }
}
