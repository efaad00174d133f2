// The words and regions without which the model predicts something else.
DocXEval.panels.push({
  title: "What would change it",
  shared: true,
  draw: ({ target: { counterfactual: own } }) =>
    own && html("div", { class: "counterfactual" }, html("p", {}, ...sentence(own.sentence)), html("p", { class: "note" }, own.note)),
});
