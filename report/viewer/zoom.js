// Gives each word the total of its line or block. Totals add group sums, so they are in the prediction's units.
function zoomed(view, level) {
  if (level === "word") return view;
  const { page, modality } = view;
  const shown = (name) => modality === "all" || modality === name || (modality === "words" && name !== "image");
  const regions = new Map();
  const join = (mark, key) => {
    if (!regions.has(key)) regions.set(key, { unit: mark.unit, patch: mark.patch, level, text: [], parts: {}, total: 0, value: 0 });
    const region = regions.get(key);
    if (!mark.patch) region.text.push(page.words[mark.unit]);
    for (const [name, { score, sum }] of Object.entries(mark.parts)) {
      const part = (region.parts[name] ??= { score: 0, sum: 0 });
      part.score += score;
      part.sum += sum;
      region.total += sum;
      if (shown(name)) region.value += sum;
    }
    return [mark.unit, region];
  };
  // A question's words have no box, and make one region.
  const words = new Map([...view.words.values()].map((mark) => join(mark, page.structure[level][mark.unit] ?? "question")));
  const patches = new Map([...view.patches.values()].map((mark) => join(mark, `patch ${mark.unit}`)));
  const marks = [...regions.values()];
  const sizes = marks.flatMap(({ total, parts }) => [total, ...Object.values(parts).map(({ sum }) => sum)]);
  return { ...view, words, patches, marks, peak: sizes.reduce((most, size) => Math.max(most, Math.abs(size)), 0) };
}
