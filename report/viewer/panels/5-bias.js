// What reaches LayoutLMv3 through its attention bias, which the maps hold fixed.
DocXEval.panels.push({
  title: "Through the attention bias",
  draw(view) {
    const own = view.window.extras.bias?.targets[view.target.index];
    if (!own) return null;
    const routes = ["embeddings", "bias", "both"];
    const head = html("tr", {}, html("td"), ...routes.map((route) => html("th", { scope: "col" }, route)));
    const row = (name) => html("tr", {}, html("th", { scope: "row" }, name), ...routes.map((route) => html("td", {}, number(own[`${name}_${route}`]))));
    const note = "The drop when word order or boxes are taken out of each route. The position and layout maps cover the embeddings alone.";
    return html("div", {}, html("table", { class: "interactions bias" }, head, row("order"), row("box")), html("p", { class: "note" }, note));
  },
});
