// Loads the files that docxeval.reporting.viewer writes, and turns one target's row into scores per word and region.
const DocXEval = {
  pages: new Map(),
  // A panel is {title, draw(view)}. It returns an element to show beside the page, or null if it has nothing to say.
  // With `shared: true` it does not depend on the method, and is drawn once when two are compared.
  panels: [],

  receive(page) {
    // A page may have several windows. `index` is a target's place in its window's arrays.
    page.targets = page.windows.flatMap((window) => window.targets.map((target) => ({ ...target, window })));
    this.pages.set(document.currentScript.dataset.key, page);
  },

  async load({ key, source }) {
    if (!this.pages.has(key)) {
      const script = Object.assign(document.createElement("script"), { src: source.split("/").map(encodeURIComponent).join("/") });
      script.dataset.key = key;
      await new Promise((done) => document.head.append(Object.assign(script, { onload: done, onerror: done })));
      const page = this.pages.get(key);
      if (page?.scan?.startsWith("./")) page.scan = new URL(page.scan, script.src).href;
    }
    const page = this.pages.get(key);
    if (page?.scan && !page.aspect) {
      const image = Object.assign(new Image(), { src: page.scan });
      await image.decode().then(() => (page.aspect = image.width / image.height), () => (page.scan = null));
    }
    return page;
  },

  // One row of what `pack` wrote; null if the array is missing.
  unpack(packed, row) {
    if (!packed) return null;
    packed.bytes ??= atob(packed.codes);
    const length = packed.bytes.length / 2 / packed.peaks.length;
    return Float64Array.from({ length }, (_, column) => {
      const at = 2 * (row * length + column);
      const root = (((packed.bytes.charCodeAt(at + 1) << 24) >> 16) | packed.bytes.charCodeAt(at)) / 32767;
      return root * Math.abs(root) * packed.peaks[row];
    });
  },

  // A mark is a word or a region, numbered as in marks.py; at the `level` of lines or blocks, it holds several words.
  // It has its score of each kind in `parts`, and their sum over what is shown in `value`, which is zero within noise.
  view(page, target, method, modality, level) {
    const { window, index } = target;
    const sums = this.unpack(window.sums[method], index);
    const bits = window.clear[method] && atob(window.clear[method][index]);
    const [byKey, byId] = [new Map(), new Map()];
    window.mark.forEach((id, group) => {
      const region = window.regions[id - page.words.length];
      const key = region || level === "word" ? id : `${level} ${page.structure[level][id] ?? "of the question"}`;
      if (!byKey.has(key)) byKey.set(key, { ids: [], region, parts: new Map(), total: 0, value: 0, clear: false });
      const [mark, [kind, title]] = [byKey.get(key), window.kinds[window.kind[group]]];
      if (!byId.has(id)) mark.ids.push(id);
      byId.set(id, mark);
      mark.parts.set(title, (mark.parts.get(title) ?? 0) + sums[group]);
      mark.total += sums[group];
      mark.clear ||= !bits || Boolean(bits.charCodeAt(group >> 3) & (128 >> (group & 7)));
      if (modality === "all" || modality === kind || (modality === "words" && !region)) mark.value += sums[group];
    });
    const marks = [...byKey.values()];
    let peak = 0; // one scale for all kinds, so that switching between them compares like with like
    for (const mark of marks) {
      mark.name = mark.region?.name ?? mark.ids.map((id) => page.words[id]).join(" ");
      if (!mark.region && mark.ids[0] >= page.boxes.length) mark.name += " (question)";
      if (mark.clear) peak = Math.max(peak, Math.abs(mark.total), ...[...mark.parts.values()].map(Math.abs));
      else mark.value = 0;
    }
    const story = target.stories[method];
    const ranked = marks.filter(({ value }) => value).sort((a, b) => Math.abs(b.value) - Math.abs(a.value));
    ranked.forEach((mark, place) => (mark.rank = place + 1));
    // A long field's own words must not crowd out those that the headline names.
    const named = new Set(marksIn(story.causes).map((id) => byId.get(id)));
    const strongest = ranked.filter((mark) => (mark.rank <= 8 && Math.abs(mark.value / ranked[0].value) >= 0.01) || named.has(mark));
    const boxOf = (id) => page.boxes[id] ?? window.regions[id - page.words.length]?.box;
    return { page, window, target, method, modality, level, story, marks, byId, ranked, strongest, peak, boxOf };
  },
};
