// What reaches LayoutLMv3 through its attention bias, which the maps hold fixed.
DocXEval.panels.push({
  title: "Through the attention bias",
  shared: true,
  draw(view) {
    const own = view.window.extras.bias?.targets[view.target.index];
    if (!own) return null;
    const routes = ["embeddings", "bias", "both"];
    const head = html("tr", {}, html("td"), ...routes.map((route) => html("th", { scope: "col" }, route)));
    const row = (name) => html("tr", {}, html("th", { scope: "row" }, name === "order" ? "reading order" : name), ...routes.map((route) => html("td", {}, number(own[`${name}_${route}`], 2))));
    const note = `This model takes in reading order and boxes by two routes, and the colours on the page cover only the embeddings. Each figure is the drop in ${view.window.unit} without that route.`;
    return html("div", {}, html("table", { class: "interactions bias" }, head, row("order"), row("box")), html("p", { class: "note" }, note));
  },
});
