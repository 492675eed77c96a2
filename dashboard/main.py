"""For `panel serve dashboard`. This runs on each visit."""

from admixlab_dashboard.server.app import page

page().servable(location=False)
