function shape(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag)
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value)
  element.append(...children)
  return element
}

// Three to six round numbers, each placed by its `side`.
function ticks([low, high], side) {
  const unit = 10 ** Math.floor(Math.log10((high - low) / 5))
  const step = [1, 2, 5, 10].map((times) => times * unit).find((step) => (high - low) / step <= 5.5)
  const marks = []
  for (let count = Math.ceil(low / step); count <= high / step && marks.length < 7; count++) {
    const text = (count * step + 0).toLocaleString("en", {maximumFractionDigits: 6})
    marks.push(make("span", {className: side, style: `${side}: ${100 * (count * step - low) / (high - low)}%`}, text))
  }
  return marks
}

export function render({model}) {
  return following(model, ["chains"], () => {
    if (!model.chains) return []
    const {steps, lines, colours, x_label, y_label, x_limits, y_limits, burn_in, height} = model.chains
    const x = (step) => (100 * step / x_limits[1]).toFixed(2)
    const y = (value) => (100 * (y_limits[1] - value) / (y_limits[1] - y_limits[0])).toFixed(2)
    const line = (values, chain) => shape("polyline", {
      points: values.map((value, index) => `${x(steps[index])},${y(value)}`).join(" "),
      stroke: colours[chain % colours.length],
    })
    const shade = shape("rect", {width: x(burn_in), height: 100})
    const drawing = shape("svg", {viewBox: "0 0 100 100", preserveAspectRatio: "none"}, shade, ...lines.map(line))
    const frame = make("div", {className: "frame"}, drawing, ...ticks(x_limits, "left"), ...ticks(y_limits, "bottom"))
    const ariaLabel = `${y_label}, to ${x_label.toLowerCase()} ${steps.at(-1) ?? 0}`
    const sketch = {className: "lines", role: "img", ariaLabel, style: `height: ${height}px`}
    return [make("div", sketch, make("span", {className: "y"}, y_label), frame, make("span", {className: "x"}, x_label))]
  })
}
