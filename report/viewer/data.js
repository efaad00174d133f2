// Loads the files that docxeval.reporting.viewer writes, and turns one target's row into scores per word and patch.
const DocXEval = {
  MODALITIES: ["text", "position", "layout", "image"],
  pages: new Map(),
  // A panel is {title, draw(view)}. It returns an element to show beside the page, or null if it has nothing to say.
  panels: [],

  receive(page) {
    // A page may have several windows. `row` is a target's place in its window's arrays.
    page.targets = page.windows.flatMap((window) => window.targets.map((target, row) => ({ ...target, window, row })));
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

  // A mark is a word or a patch, with its weighted score and its sum in each modality, and its `value` in the one shown.
  view(page, target, method, modality) {
    const { window } = target;
    const sums = this.unpack(window.sums[method], target.row);
    const smallest = window.size.reduce((a, b) => Math.min(a, b), Infinity);
    const [words, patches] = [new Map(), new Map()];
    window.unit.forEach((unit, group) => {
      const name = this.MODALITIES[window.modality[group]];
      const marks = name === "image" ? patches : words;
      if (!marks.has(unit)) marks.set(unit, { unit, patch: name === "image", parts: {}, total: 0, value: 0 });
      const [mark, score] = [marks.get(unit), (sums[group] * smallest) / window.size[group]];
      mark.parts[name] = { score, sum: sums[group] };
      mark.total += score;
      if (modality === "all" || modality === name || (modality === "words" && !mark.patch)) mark.value += score;
    });
    const marks = [...words.values(), ...patches.values()];
    // One scale for all modalities, so that switching between them compares like with like.
    const sizes = marks.flatMap((mark) => [mark.total, ...Object.values(mark.parts).map((part) => part.score)]);
    const peak = sizes.reduce((most, size) => Math.max(most, Math.abs(size)), 0);
    return { page, window, target, method, modality, words, patches, marks, peak, side: Math.round(Math.sqrt(patches.size)) };
  },
};
