export function render({model}) {
  return following(model, ["text"], () => {
    const code = make("pre", {ariaLabel: model.title}, model.text)
    const button = make("button", {}, `Copy as ${model.title}`)
    button.onclick = async () => {
      // The clipboard is only there for localhost and https.
      if (!navigator.clipboard) return getSelection().selectAllChildren(code)
      await navigator.clipboard.writeText(model.text)
      button.textContent = "Copied"
      setTimeout(() => (button.textContent = `Copy as ${model.title}`), 2000)
    }
    const heading = make("div", {className: "heading"}, make("h3", {}, `As ${model.title}`), button)
    return [heading, make("p", {className: "help"}, model.help), code]
  })
}
