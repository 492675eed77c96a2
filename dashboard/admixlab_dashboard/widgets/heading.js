function save({name, address, content}) {
  const href = address ?? URL.createObjectURL(new Blob([content]))
  make("a", {href, download: name}).click()
  if (!address) setTimeout(() => URL.revokeObjectURL(href), 60000)
}

export function render({model, el}) {
  model.on("msg:custom", ({reveal, ...file}) => {
    if (reveal) el.scrollIntoView({block: "center"})
    else save(file)
  })
  const button = (label) =>
    make("button", {title: `Download: ${model.title}, ${label}`, onclick: () => model.send_msg(label)}, label)
  return following(model, ["title", "help", "caption", "downloads"], () => [
    make("div", {className: "heading"}, make("h3", {}, model.title), ...model.downloads.map(button)),
    make("p", {className: "help"}, model.help),
    model.caption && make("p", {}, model.caption),
  ])
}
