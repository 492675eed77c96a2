const PNG_SCALE = 3
const INKED = {axis_label_text_color: 1, label_text_color: 1, title_text_color: 1, major_label_text_color: 0.75}

async function embed(figure, target) {
  const [view] = (await Bokeh.embed.embed_item(JSON.parse(figure), target)).roots
  return view
}

function discard(view) {
  const owner = view.model.document
  Bokeh.documents.splice(Bokeh.documents.indexOf(owner), 1)
  owner.views_manager.clear() // or the view of its notifications would stay
  owner.clear()
}

// The zoom, and which series a click on the legend has hidden.
function imitate(plot, shown) {
  for (const axis of ["x_range", "y_range"]) plot[axis].setv({start: shown[axis].start, end: shown[axis].end})
  plot.renderers.forEach((layer, index) => (layer.visible = shown.renderers[index]?.visible ?? true))
  for (const part of plot.references())
    if (part.type === "LegendItem") part.visible = part.renderers.some((layer) => layer.visible)
}

// An axis keeps its zoom until its limits move. New limits for x mean another place, so then neither does.
function zoomsKept(plot, changes) {
  const still = (range) => {
    const {start, end} = JSON.parse(changes[range.id] ?? "{}")
    return start === range.reset_start && end === range.reset_end
  }
  return still(plot.x_range) ? [plot.x_range, plot.y_range].filter(still).map((range) => range.id) : []
}

// Draw a figure off screen, like `shown` if there is one, and export it as vectors.
async function drawn(figure, shown) {
  const stage = make("div", {style: "position: fixed; left: -9999px; top: 0"})
  document.body.append(stage)
  const view = await embed(figure, stage)
  if (shown) imitate(view.model, shown)
  // A legend is measured by the browser, so the layout takes a few frames to settle.
  for (let calm = 0, last = ""; calm < 4; ) {
    await new Promise(requestAnimationFrame)
    await view.ready
    const layout = String(view.frame.bbox)
    calm = view.is_idle && layout === last ? calm + 1 : 0
    last = layout
  }
  const layer = view.export("svg")
  // No seam shows through at the frame, and a heat map's rows do not blend.
  layer.ctx.get_svg().style.cssText = "background: white; image-rendering: pixelated"
  const blob = await layer.to_blob()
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
  let view, figure, queue = Promise.resolve()
  const inTurn = (step) => (queue = queue.then(step).catch(console.error))

  function ink() {
    const [red, green, blue] = getComputedStyle(root).color.match(/[\d.]+/g) ?? [0, 0, 0]
    for (const part of view?.model.references() ?? [])
      for (const [name, alpha] of Object.entries(INKED))
        if (name in part.properties) part[name] = `rgba(${red}, ${green}, ${blue}, ${alpha})`
  }

  function listen(view) {
    // Bokeh takes a button that is down for 300 ms as a long press, and then ignores the drag or the click.
    view.canvas_view.ui_event_bus.ui_gestures._start_timeout = () => {}
    view.model.on_event("tap", ({x, y}) => Number.isFinite(x + y) && model.send_msg([x, y]))
  }

  async function update() {
    if (model.figure !== figure) {
      root.style.height = `${model.pixels}px`
      if (view) discard(view)
      figure = model.figure
      view = figure ? await embed(figure, root) : undefined
      if (view) listen(view)
      ink()
    }
    if (!view || model.figure !== figure) return
    const kept = zoomsKept(view.model, model.changes)
    const events = Object.entries(model.changes)
      .filter(([id]) => !kept.includes(id) && view.model.document.get_model_by_id(id))
      .flatMap(([id, attributes]) =>
        Object.entries(JSON.parse(attributes)).map(([attr, value]) => ({kind: "ModelChanged", model: {id}, attr, new: value})))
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
