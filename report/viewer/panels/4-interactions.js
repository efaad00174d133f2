// Exact Shapley values of the modalities and their pairs, for the page and within the target's top words.
DocXEval.panels.push({
  title: "Alone and together",
  shared: true,
  draw(view) {
    const own = view.window.extras.interactions?.targets[view.target.index];
    if (!own) return null;
    const games = [own, ...own.words.slice(0, 3)];
    const terms = games.map(({ shapley, pairs }) => ({ ...shapley, ...pairs }));
    const peaks = terms.map((column) => Math.max(...Object.values(column).map(Math.abs)));
    const names = games.map(({ word }) => (word === undefined ? "page" : view.page.words[word]));
    const short = (value) => value.toFixed(Math.max(...peaks) < 0.1 ? 3 : 2).replace("-", "−").replace(/^−?0\.0+$/, "0");
    const titled = (term) => term.split("+").map((kind) => new Map(view.window.kinds).get(kind)).join(" + ");
    const cell = (value, peak) =>
      value === undefined ? html("td") : html("td", { title: number(value), style: `background: ${tint(short(value) === "0" ? 0 : value / 2, Math.max(peak, 0.05))}` }, short(value));
    const row = (term) => html("tr", {}, html("th", { scope: "row" }, titled(term)), ...terms.map((column, index) => cell(column[term], peaks[index])));
    const head = html("tr", {}, html("td"), ...names.map((name) => html("th", { scope: "col", title: name }, html("bdi", {}, name))));
    const note = `What each adds to the ${view.window.unit}, on the whole page and within its top words. A positive pair is worth more together; in a negative pair, either will do.`;
    return html("div", {}, html("table", { class: "interactions" }, head, ...Object.keys(terms[0]).map(row)), html("p", { class: "note" }, note));
  },
});
