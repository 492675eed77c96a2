"""A page whose connection is cut, as that of an SSH tunnel is, or whose updates come at a bad moment."""

import re
import socket
import threading
from contextlib import suppress
from urllib.parse import urlsplit

from tests.support.browser import expect

# Changes a button's label as soon as it is drawn, as a message that had been waiting its turn would.
JUST_AFTER_DRAWING = """() => {
  const view = Bokeh.Panel.ReactComponent.prototype.default_view.prototype, drawn = view.after_rendered
  view.after_rendered = function () {
    drawn.call(this)
    const {data} = this.model
    if (data.label === "Add an ancestry") queueMicrotask(() => data.setv({label: "Changed"}, {sync: false}))
  }
}"""


class Relay:
    """Stands between a browser and a server on this machine, as a tunnel does."""

    def __init__(self, port):
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port, self._target = self._listener.getsockname()[1], port
        self._open, self._ends = True, []
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        self._open = False
        for end in self._ends:
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def mend(self):
        self._open = True

    def close(self):
        self.cut()
        self._listener.shutdown(socket.SHUT_RDWR)
        for end in (self._listener, *self._ends):
            end.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                near, _ = self._listener.accept()
                if not self._open:
                    near.close()
                    continue
                far = socket.create_connection(("127.0.0.1", self._target))
                self._ends += [near, far]
                for ends in [(near, far), (far, near)]:
                    threading.Thread(target=self._copy, args=ends, daemon=True).start()

    def _copy(self, source, sink):
        own, theirs = (f"localhost:{port}".encode() for port in (self.port, self._target))
        with suppress(OSError):
            while data := source.recv(65536):
                # A tunnel has the server's port number, which is the only origin that the server allows.
                sink.sendall(data.replace(b"Origin: http://" + own, b"Origin: http://" + theirs))
            sink.shutdown(socket.SHUT_WR)


def test_a_cut_connection_is_announced_and_the_page_comes_back_as_things_stand(server, visit):
    relay = Relay(urlsplit(server.address).port)
    browser = visit(f"http://localhost:{relay.port}/")
    page = browser.page
    browser.button("Toggle theme").click()
    browser.fill("Draws", 77)
    browser.button("Genotypes").click()
    browser.text("open the address with the token").wait_for()

    relay.cut()
    expect(page.get_by_role("alert")).to_contain_text("connection to the server is lost")
    with page.expect_event("requestfailed"):  # it keeps trying
        pass
    with page.expect_event("load"):
        relay.mend()

    expect(page.get_by_role("textbox", name="Draws")).to_have_value("77")
    expect(page.get_by_role("heading", name="Files")).to_have_css("color", "rgb(255, 255, 255)")
    browser.button("Run").click()
    browser.text("Choose the data first").wait_for()
    expect(page.get_by_text("connection to the server")).to_have_count(0)
    browser.close()
    relay.close()
    of_the_cut = re.compile("net::ERR_|not connected so cannot send")
    browser.faults[:] = [fault for fault in browser.faults if not of_the_cut.search(fault)]


def test_a_widget_shows_a_change_that_comes_just_after_it_is_drawn(server, visit):
    browser = visit(server.address)
    browser.button("Genotypes").wait_for()
    browser.page.evaluate(JUST_AFTER_DRAWING)
    browser.button("Genotypes").click()
    expect(browser.button("Changed")).to_be_attached()


def test_a_downloads_address_serves_once(server, visit):
    browser = visit(server.address)
    with browser.page.expect_download() as started:
        browser.card("What was read").get_by_role("button", name="Table").click()
    assert b"People" in started.value.path().read_bytes()
    assert started.value.url.startswith(f"{server.address}downloads/")
    assert browser.context.request.get(started.value.url).status == 404
