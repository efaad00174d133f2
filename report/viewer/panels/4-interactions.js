// Exact Shapley values of the modalities and their pairs, for the page and within the target's top words.
DocXEval.panels.push({
  title: "Modalities together",
  draw(view) {
    const own = view.window.extras.interactions?.targets[view.target.index];
    if (!own) return null;
    const games = [own, ...own.words.slice(0, 3)];
    const terms = games.map(({ shapley, pairs }) => ({ ...shapley, ...pairs }));
    const peaks = terms.map((column) => Math.max(...Object.values(column).map(Math.abs)));
    const names = games.map(({ word }) => (word === undefined ? "page" : view.page.words[word]));
    const short = (value) => (Math.abs(value) < 0.005 ? "0" : value.toFixed(2).replace("-", "−"));
    const cell = (value, peak) =>
      value === undefined ? html("td") : html("td", { title: number(value), style: `background: ${tint(value / 2, Math.max(peak, 0.05))}` }, short(value));
    const row = (term) => html("tr", {}, html("th", { scope: "row" }, term), ...terms.map((column, index) => cell(column[term], peaks[index])));
    const head = html("tr", {}, html("td"), ...names.map((name) => html("th", { scope: "col", title: name }, name)));
    const note = "Shapley values on the whole page, and within its top words. A positive pair is worth more together; in a negative one, either will do.";
    return html("div", {}, html("table", { class: "interactions" }, head, ...Object.keys(terms[0]).map(row)), html("p", { class: "note" }, note));
  },
});
