// Two ways in which Panel 1.9 loses an update; 1.12 has neither. This runs before any Material widget is made.
{
  // React runs an effect some time after it draws. A widget would follow its model only from then on, and
  // so miss a change made in between, or write an older value over it. A layout effect leaves no such gap.
  const widget = Bokeh.Panel.ReactComponent.prototype, code = widget._render_code
  widget._render_code = function () {
    return code.call(this).replaceAll("React.useEffect(", "React.useLayoutEffect(")
  }

  // A notebook would send each of the kernel's changes back to it, where one that came late undid a newer one.
  const comms = Bokeh.Panel.CommManager.prototype, send = comms._document_changed
  comms._document_changed = function (event) {
    if (event.sync !== false) send.call(this, event)
  }
}
