const WHOLE = 16 // a longer table scrolls

export function render({model}) {
  const cells = (tag, texts) =>
    texts.map((text, column) => make(tag, {className: model.numeric[column] ? "number" : ""}, text))

  function row(texts, index) {
    const element = make("tr", {ariaSelected: model.marked.includes(index)}, ...cells("td", texts))
    if (model.clickable) {
      element.tabIndex = 0
      element.onclick = (event) => model.send_msg({row: index, add: event.shiftKey || event.ctrlKey || event.metaKey})
      element.onkeydown = (event) => event.key === "Enter" && element.onclick(event)
    }
    return element
  }

  const root = following(model, ["columns", "rows", "marked"], () => [
    model.rows.length && make("table", {className: model.rows.length > WHOLE ? "long" : ""},
      make("thead", {}, make("tr", {}, ...cells("th", model.columns))),
      make("tbody", {}, ...model.rows.map(row))),
  ])
  root.className = "scroll"
  return root
}
