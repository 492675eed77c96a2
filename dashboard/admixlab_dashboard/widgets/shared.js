// Strings are appended as text nodes, so nothing from a user's file is ever parsed as HTML.
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties)
  element.append(...children)
  return element
}

// An element whose children are `draw()`, again whenever one of the named parameters changes.
function following(model, names, draw) {
  const root = make("div", {style: "width: 100%"})
  const update = () => root.replaceChildren(...draw().filter(Boolean))
  names.forEach((name) => model.on(name, update))
  update()
  return root
}
