export function render({model, el}) {
  model.on("msg:custom", ({name, content, reveal}) => {
    if (reveal) el.scrollIntoView({block: "center"})
    else save(new Blob([content]), name)
  })
  const button = (label) =>
    make("button", {title: `Download: ${model.title}, ${label}`, onclick: () => model.send_msg(label)}, label)
  return following(model, ["title", "help", "caption", "downloads"], () => [
    make("div", {className: "heading"}, make("h3", {}, model.title), ...model.downloads.map(button)),
    make("p", {className: "help"}, model.help),
    model.caption && make("p", {}, model.caption),
  ])
}
