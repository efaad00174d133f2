// The words and patches without which the model predicts something else.
DocXEval.panels.push({
  title: "What would change it",
  draw(view) {
    const finding = view.window.extras.counterfactuals;
    if (!finding) return null;
    const own = finding.targets[view.target.index];
    if (!own.found) return html("p", { class: "note" }, `No removal of up to ${finding.size} words or patches was found to change it. The search is not exhaustive.`);
    const members = [
      ...own.words.map((unit) => html("b", {}, `“${markName(view, { unit })}”`)),
      ...own.patches.map((unit) => html("i", {}, markName(view, { unit, patch: true }))),
    ];
    const becomes = own.answer ? `“${view.page.words.slice(own.answer[0], own.answer[1] + 1).join(" ")}”` : own.labels.join(" ");
    const sentence = ["Without ", ...members.flatMap((member) => [member, ", "]), own.answer ? "the answer is " : "the model predicts ", html("b", {}, becomes), "."];
    const meaning = `This prediction is then at ${number(own.probability)}. A removed word is masked and loses its box; a patch is blanked.`;
    return html("div", { class: "counterfactual" }, html("p", {}, ...sentence), html("p", { class: "note" }, meaning));
  },
});
