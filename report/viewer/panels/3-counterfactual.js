// The words and patches without which the model predicts something else.
const counterfactualOf = ({ window, target }) => window.extras.counterfactuals?.targets[target.index];

// Their boxes, to outline on the page, since a word may be printed more than once.
function counterfactualBoxes(view) {
  const { words = [], patches = [] } = counterfactualOf(view) ?? {};
  const corner = (unit, step) => [(unit % view.side) + step, Math.floor(unit / view.side) + step].map((edge) => (1000 * edge) / view.side);
  return [...words.map((word) => view.page.boxes[word]), ...patches.map((unit) => [...corner(unit, 0), ...corner(unit, 1)])];
}

DocXEval.panels.push({
  title: "What would change it",
  draw(view) {
    const [finding, own] = [view.window.extras.counterfactuals, counterfactualOf(view)];
    if (!own) return null;
    if (!own.found) return html("p", { class: "note" }, `No removal of up to ${finding.size} words or patches was found to change it. The search is not exhaustive.`);
    const members = [
      ...own.words.map((unit) => html("b", {}, `“${markName(view, { unit })}”`)),
      ...own.patches.map((unit) => html("i", {}, markName(view, { unit, patch: true }))),
    ];
    const becomes = own.answer ? `“${view.page.words.slice(own.answer[0], own.answer[1] + 1).join(" ")}”` : own.labels.join(" ");
    const sentence = ["Without ", ...members.flatMap((member) => [member, ", "]), own.answer ? "the answer is " : "the model predicts ", html("b", {}, becomes), "."];
    const meaning = `This prediction is then at ${number(own.probability)}. Dashes outline what is removed: a word is masked and loses its box, and a patch is blanked.`;
    return html("div", { class: "counterfactual" }, html("p", {}, ...sentence), html("p", { class: "note" }, meaning));
  },
});
