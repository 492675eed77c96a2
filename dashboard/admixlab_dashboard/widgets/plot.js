const PNG_SCALE = 3
const INKED = {axis_label_text_color: 1, label_text_color: 1, title_text_color: 1, major_label_text_color: 0.75}

async function embed(figure, target) {
  const [view] = (await Bokeh.embed.embed_item(JSON.parse(figure), target)).roots
  return view
}

function discard(view) {
  const owner = view.model.document
  Bokeh.documents.splice(Bokeh.documents.indexOf(owner), 1)
  owner.clear()
}

// Draw a figure off screen, over the ranges of `shown` if there is one, and export it as vectors.
async function drawn(figure, shown) {
  const stage = make("div", {style: "position: fixed; left: -9999px; top: 0"})
  document.body.append(stage)
  const view = await embed(figure, stage)
  for (const axis of shown ? ["x_range", "y_range"] : [])
    view.model[axis].setv({start: shown[axis].start, end: shown[axis].end})
  // A legend is measured by the browser, so the layout takes a few frames to settle.
  for (let calm = 0, last = ""; calm < 4; ) {
    await new Promise(requestAnimationFrame)
    await view.ready
    const layout = String(view.frame.bbox)
    calm = view.is_idle && layout === last ? calm + 1 : 0
    last = layout
  }
  const blob = await view.export("svg").to_blob()
  discard(view)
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

export function render({model}) {
  const root = make("div", {className: "canvas"})
  let view, figure, applied, queue = Promise.resolve()
  const inTurn = (step) => (queue = queue.then(step).catch(console.error))

  function ink() {
    const [red, green, blue] = getComputedStyle(root).color.match(/[\d.]+/g) ?? [0, 0, 0]
    for (const part of view?.model.references() ?? [])
      for (const [name, alpha] of Object.entries(INKED))
        if (name in part.properties) part[name] = `rgba(${red}, ${green}, ${blue}, ${alpha})`
  }

  function listen(plot) {
    plot.on_event("tap", ({x, y}) => Number.isFinite(x + y) && model.send_msg([x, y]))
  }

  async function update() {
    if (model.figure !== figure) {
      root.style.height = `${model.pixels}px`
      if (view) discard(view)
      figure = model.figure
      applied = {}
      view = figure ? await embed(figure, root) : undefined
      if (view) listen(view.model)
      ink()
    }
    if (!view || model.figure !== figure) return
    // Only what is new is applied, so that an axis that has not moved keeps its zoom.
    const events = Object.entries(model.changes)
      .filter(([id, attributes]) => applied[id] !== attributes && view.model.document.get_model_by_id(id))
      .flatMap(([id, attributes]) =>
        Object.entries(JSON.parse(attributes)).map(([attr, value]) => ({kind: "ModelChanged", model: {id}, attr, new: value})))
    applied = model.changes
    view.model.document.apply_json_patch({events})
  }

  root.ontransitionend = ink // a change of theme
  model.on(["figure", "changes"], () => inTurn(update))
  model.on("after_render", () => inTurn(update))
  model.on("remove", () => inTurn(() => view && discard(view)))
  model.on("msg:custom", ({name, paper}) =>
    inTurn(async () => {
      const svg = await drawn(paper, view?.model)
      save(name.endsWith(".png") ? await rasterised(svg) : svg, name)
    }))
  return root
}
