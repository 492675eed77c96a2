const PNG_SCALE = 3

function save(blob, name) {
  const link = make("a", {href: URL.createObjectURL(blob), download: name})
  link.click()
  setTimeout(() => URL.revokeObjectURL(link.href), 60000)
}

// Draw a figure off screen and on white, whatever the page's theme, and export it as vectors.
async function drawn(item) {
  const stage = make("div", {style: "position: fixed; left: -9999px; top: 0"})
  document.body.append(stage)
  const [view] = (await Bokeh.embed.embed_item(item, stage)).roots
  // A legend is measured by the browser, so the layout takes a few frames to settle.
  for (let calm = 0, last = ""; calm < 4; ) {
    await new Promise(requestAnimationFrame)
    await view.ready
    const layout = String(view.frame.bbox)
    calm = view.is_idle && layout === last ? calm + 1 : 0
    last = layout
  }
  const blob = await view.export("svg").to_blob()
  view.remove()
  stage.remove()
  return blob
}

async function rasterised(svg) {
  const image = make("img", {src: URL.createObjectURL(svg)})
  await image.decode()
  const canvas = make("canvas", {width: image.width * PNG_SCALE, height: image.height * PNG_SCALE})
  canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height)
  URL.revokeObjectURL(image.src)
  return new Promise((resolve) => canvas.toBlob(resolve))
}

export function render({model, el}) {
  model.on("msg:custom", async ({name, content, figure, reveal}) => {
    if (reveal) {
      el.scrollIntoView({block: "center"})
    } else if (figure) {
      const svg = await drawn(JSON.parse(figure))
      save(name.endsWith(".png") ? await rasterised(svg) : svg, name)
    } else {
      save(await (await fetch(`data:application/octet-stream;base64,${content}`)).blob(), name)
    }
  })
  const button = (label) =>
    make("button", {title: `Download: ${model.title}, ${label}`, onclick: () => model.send_msg(label)}, label)
  return following(model, ["title", "help", "caption", "downloads"], () => [
    make("div", {className: "heading"}, make("h3", {}, model.title), ...model.downloads.map(button)),
    make("p", {className: "help"}, model.help),
    model.caption && make("p", {}, model.caption),
  ])
}
