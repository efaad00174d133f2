// Small builders. Strings become text nodes, so a document's words are never read as markup.
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children.filter((child) => child !== null));
  return element;
}
const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);
const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

function number(value, digits = 3) {
  const size = Math.abs(value);
  const text = size === 0 ? "0" : size < 0.001 || size >= 1000 ? size.toExponential(digits - 1) : size.toPrecision(size < 100 ? digits : 3);
  return (value < 0 ? "−" : "") + text;
}

// Strength goes with the square root, or one dominant word would leave all others blank.
const strength = (value, peak) => (peak ? 0.8 * Math.sqrt(Math.abs(value) / peak) : 0);
const hue = (value) => (value < 0 ? "var(--negative)" : "var(--positive)");
const tint = (value, peak) => `color-mix(in srgb, ${hue(value)} ${(100 * strength(value, peak)).toFixed(1)}%, transparent)`;

// A sentence of wording.py.
const sentence = (parts) => parts.map((part) => (typeof part === "string" ? part : html("b", part.marks ? { "data-marks": part.marks.join(" ") } : {}, part.text)));
const marksIn = (parts) => parts.flatMap((part) => part.marks ?? []);
const SIGNS = { holds: "✓", fails: "✗", self_contained: "●", unchecked: "?" };
