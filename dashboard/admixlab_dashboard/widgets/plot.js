const INKED = {axis_label_text_color: 1, label_text_color: 1, title_text_color: 1, major_label_text_color: 0.75}

function discard(view) {
  const owner = view.model.document
  Bokeh.documents.splice(Bokeh.documents.indexOf(owner), 1)
  owner.views_manager.clear() // or the view of its notifications would stay
  owner.clear()
}

// The zoom, and which series a click on the legend has hidden.
function seen(plot) {
  const [x, y] = [plot.x_range, plot.y_range].map(({start, end}) => [start, end])
  return {x, y, hidden: plot.renderers.flatMap((layer, index) => (layer.visible ? [] : [index]))}
}

// An axis keeps its zoom until its limits move. New limits for x mean another place, so then neither does.
function zoomsKept(plot, changes) {
  const still = (range) => {
    const {start, end} = JSON.parse(changes[range.id] ?? "{}")
    return start === range.reset_start && end === range.reset_end
  }
  return still(plot.x_range) ? [plot.x_range, plot.y_range].filter(still).map((range) => range.id) : []
}

export function render({model}) {
  const root = make("div", {className: "canvas"})
  let view, figure, queue = Promise.resolve()
  const inTurn = (step) => (queue = queue.then(step).catch(console.error))

  function ink(plot) {
    const [red, green, blue] = getComputedStyle(root).color.match(/[\d.]+/g) ?? [0, 0, 0]
    for (const part of plot?.references() ?? [])
      for (const [name, alpha] of Object.entries(INKED))
        if (name in part.properties) part[name] = `rgba(${red}, ${green}, ${blue}, ${alpha})`
  }

  async function embed(figure) {
    const drawing = model.document.constructor.from_json(JSON.parse(figure))
    ink(drawing.roots()[0]) // first, or it would be painted twice
    return (await Bokeh.embed.add_document_standalone(drawing, root)).roots[0]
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
      view = figure ? await embed(figure) : undefined
      if (view) listen(view)
    }
    if (!view || model.figure !== figure) return
    const kept = zoomsKept(view.model, model.changes)
    const events = Object.entries(model.changes)
      .filter(([id]) => !kept.includes(id) && view.model.document.get_model_by_id(id))
      .flatMap(([id, attributes]) =>
        Object.entries(JSON.parse(attributes)).map(([attr, value]) => ({kind: "ModelChanged", model: {id}, attr, new: value})))
    view.model.document.apply_json_patch({events})
  }

  const inkAgain = () => ink(view?.model)
  root.ontransitionend = inkAgain // a change of theme
  new ResizeObserver(inkAgain).observe(root) // or one that it missed while its card was hidden
  model.on(["figure", "changes"], () => inTurn(update))
  model.on("after_render", () => inTurn(update))
  model.on("remove", () => inTurn(() => view && discard(view)))
  model.on("msg:custom", (purpose) => inTurn(() => model.send_msg({purpose, ...(view && seen(view.model))})))
  return root
}
