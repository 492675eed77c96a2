export function render({model}) {
  const tile = ([label, value, detail]) =>
    make("div", {role: "group", ariaLabel: label},
      make("dt", {}, label), make("dd", {className: "value"}, value), make("dd", {className: "help"}, detail))
  return following(model, ["facts"], () => [model.facts.length && make("dl", {}, ...model.facts.map(tile))])
}
