const BEAT = 5000, RETRY = 2000 // milliseconds
const MISSED = 4
const SILENT = "The server is not answering, so this page may be out of date. If that lasts, reload it."
const LOST = `The connection to the server is lost, so this page is out of date. Trying to reconnect…
Your work goes on as long as the server does. Over SSH, forward the port again.`
const PLACE = `position: fixed; z-index: 9999; left: 50%; bottom: 24px; translate: -50%; width: max-content; max-width: 90%; padding: 12px 18px;
  border-radius: 8px; background: #8a2b2b; color: white; font: 15px/1.4 sans-serif; white-space: pre-line`

// The page is loaded afresh, since what was sent meanwhile is lost. Its cookie finds the same work.
async function reloadOnceReachable() {
  const probe = document.querySelector("script[src*='bokeh']").src
  const answer = await fetch(probe, {method: "HEAD", cache: "no-store", signal: AbortSignal.timeout(BEAT * MISSED)})
    .catch(() => null)
  if (answer?.ok) location.reload()
  else setTimeout(reloadOnceReachable, RETRY)
}

export function render({model, view}) {
  const notice = make("div", {role: "alert", style: PLACE})
  const say = (text) => document.body.append(Object.assign(notice, {textContent: text}))

  // A tunnel that hangs closes nothing, so only silence shows it.
  let unanswered = 0
  const heart = setInterval(() => {
    if (unanswered === 0) model.send_msg(true)
    if (++unanswered > MISSED) say(SILENT)
  }, BEAT)
  model.on("msg:custom", () => {
    unanswered = 0
    notice.remove()
  })

  view.model.document.on_event("connection_lost", () => {
    clearInterval(heart)
    for (const part of document.body.children) if (part !== notice) part.inert = true
    document.body.append(make("div", {style: "position: fixed; inset: 0; z-index: 9998; background: #88888880"}))
    say(LOST)
    setTimeout(reloadOnceReachable, RETRY)
  })
}
