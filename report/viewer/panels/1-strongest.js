// The strongest words and patches as text, which also serves readers without a pointer.
DocXEval.panels.push({
  title: "Strongest scores",
  draw(view) {
    const marks = view.marks.filter(({ value }) => value).sort((a, b) => Math.abs(b.value) - Math.abs(a.value));
    if (!marks.length) return html("p", { class: "note" }, "This method gives no score here.");
    const item = (mark) =>
      html(
        "li",
        {},
        html(mark.patch ? "i" : "span", {}, markName(view, mark)),
        html("span", { class: "bar", style: `width: ${(100 * Math.abs(mark.value / marks[0].value)).toFixed(1)}%; background: ${hue(mark.value)}` }),
        html("span", {}, number(mark.value)),
      );
    return html("ol", { class: "strongest" }, ...marks.slice(0, 8).map(item));
  },
});
