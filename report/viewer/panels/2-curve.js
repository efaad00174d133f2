// The target's deletion curves.
DocXEval.panels.push({
  title: "As the page is removed",
  draw({ window, target, method }) {
    const lines = [
      ["descending", "highest scores first", window.descending[method]],
      ["ascending", "lowest scores first", window.ascending[method]],
      ["shuffled", "random order", window.shuffled],
    ]
      .map(([name, label, packed]) => ({ name, label, values: DocXEval.unpack(packed, target.index) }))
      .filter(({ values }) => values);
    if (lines[0]?.name !== "descending") return null;

    const all = lines.flatMap(({ values }) => [...values]);
    const [low, high] = [Math.floor(Math.min(0, ...all)), Math.ceil(Math.max(1, ...all) - 1e-4)];
    const x = (share) => 30 + 240 * share;
    const y = (value) => 118 - (110 * (value - low)) / (high - low);
    const points = (values) => [...values].map((value, step) => `${x(step / (values.length - 1))},${y(value)}`).join(" ");
    const chart = svg(
      "svg",
      { class: "curve", viewBox: "0 0 280 140", role: "img", "aria-label": `The ${window.unit} against the share removed` },
      ...[low, (low + high) / 2, high].flatMap((value) => [
        svg("path", { d: `M${x(0)} ${y(value)}H${x(1)}` }),
        svg("text", { x: x(0) - 5, y: y(value) + 4, "text-anchor": "end" }, `${value}`),
      ]),
      ...["none", "half", "all"].map((text, index) => svg("text", { x: x(index / 2), y: 135, "text-anchor": ["start", "middle", "end"][index] }, text)),
      ...lines.toReversed().map(({ name, values }) => svg("polyline", { class: name, points: points(values) })),
    );
    const key = html("ul", { class: "key" }, ...lines.map(({ name, label }) => html("li", { class: name }, label)));
    return html("div", {}, chart, key, html("p", { class: "note" }, `The lines show the prediction’s ${window.unit}.`));
  },
});
