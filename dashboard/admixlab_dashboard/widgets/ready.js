export function render({model}) {
  model.on("after_render", () => model.send_msg(true))
}
