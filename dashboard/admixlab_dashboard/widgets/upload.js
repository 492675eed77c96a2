const CHUNK = 4 << 20

export function render({model}) {
  const input = make("input", {type: "file", multiple: true, ariaLabel: "Upload files"})
  const text = make("span", {}, model.text)
  let answer
  model.on("msg:custom", (accepted) => answer(accepted))
  // One chunk at a time, so that the server never holds more than that in memory.
  const ask = (message) => new Promise((resolve) => { answer = resolve; model.send_msg(message) })

  async function send(files) {
    if (!await ask({sizes: files.map((file) => [file.name, file.size])})) return
    for (const file of files) {
      for (let start = 0; start === 0 || start < file.size; start += CHUNK) {
        text.textContent = `Uploading ${file.name}: ${Math.round(100 * start / (file.size || 1))}%`
        const chunk = await file.slice(start, start + CHUNK).arrayBuffer()
        if (!await ask({name: file.name, chunk, first: start === 0, last: start + CHUNK >= file.size})) return
      }
    }
    await ask({done: true})
  }

  input.onchange = async () => {
    const files = [...input.files]
    input.disabled = true
    try {
      await send(files)
    } finally {
      Object.assign(input, {disabled: false, value: ""})
      text.textContent = model.text
    }
  }
  return make("label", {className: "drop"}, text, input)
}
