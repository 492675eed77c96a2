export function render({model}) {
  return following(model, ["text", "kind", "fraction"], () => {
    if (!model.text) return []
    const role = model.kind === "error" ? "alert" : "status"
    const note = make("div", {className: `note is-${model.kind}`, role}, make("p", {}, model.text))
    if (model.fraction != null) {
      const percent = Math.round(100 * model.fraction)
      const done = make("div", {style: `width: ${percent}%`})
      note.append(make("div", {className: "bar", role: "progressbar", ariaValueNow: percent}, done))
    }
    return [note]
  })
}
