// After a reload a notebook draws its outputs before it has reached its kernel, so the first call may be lost.
const DELAYS = [0, 2000, 6000]

export function render({model}) {
  const drawing = Math.random()
  model.on("after_render", () => DELAYS.forEach((delay) => setTimeout(() => model.send_msg(drawing), delay)))
}
