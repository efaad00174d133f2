// The strongest words and regions as text, which also serves readers without a pointer.
DocXEval.panels.push({
  title: "Strongest scores",
  draw({ ranked, strongest, target, window, level, modality }) {
    if (!ranked.length) return html("p", { class: "note" }, "No score stands out here.");
    const item = (mark) => {
      const own = mark.ids.every((id) => target.words.includes(id));
      const button = html(
        "button",
        { type: "button", "data-marks": mark.ids.join(" "), "aria-describedby": "viewer-tip" },
        html("span", { class: "rank" }, `${mark.rank}`),
        html("bdi", { class: `name ${mark.region ? "region" : own ? "own" : ""}` }, mark.name),
        html("span", { class: "bar", style: `width: ${(100 * Math.abs(mark.value / ranked[0].value)).toFixed(1)}%; background: ${hue(mark.value)}` }),
        html("span", { class: "score" }, number(mark.value)),
      );
      return html("li", {}, button);
    };
    const rest = ranked.filter((mark) => !strongest.includes(mark));
    const more = html("details", { class: "more" }, html("summary", {}, `${rest.length} more`));
    more.addEventListener("toggle", () => more.append(html("ol", { class: "strongest" }, ...rest.map(item))), { once: true });
    const kind = new Map(window.kinds).get(modality);
    const what = kind ? `Each is the score of the ${kind} alone, by ${level}.` : `Each adds up all the scores of its ${ranked.every(({ region }) => region) ? "region" : level}.`;
    const note = html("p", { class: "note" }, `These explain the ${window.unit}. ${what} Their numbers mark them on the page.`);
    return html("div", {}, html("ol", { class: "strongest" }, ...strongest.map(item)), rest.length ? more : null, note);
  },
});
