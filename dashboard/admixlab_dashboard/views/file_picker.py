"""Bringing files in: uploads for everyone, and the server's folders for those with the token."""

from typing import Any

import panel_material_ui as ui

from admixlab.runtime.errors import InputError
from admixlab_dashboard.state.workbench import Workbench
from admixlab_dashboard.widgets.card import box, grid
from admixlab_dashboard.widgets.form import CELL, STYLE, button, row
from admixlab_dashboard.widgets.parts import Heading, Note, Upload

FOLDER_HELP = (
    "Type a folder, a file or a pattern such as chr*.bed, and press Enter. They join the lists below."
)
NO_TOKEN = (
    "To use the server's files and earlier runs, open the address with the token that the server printed."
)


class FilePicker:
    def __init__(self, state: Workbench) -> None:
        self._state, self._files = state, state.files
        self._refusal, self._uploaded = Note(kind="error"), Note()
        self._unlisted = Note(kind="warning")
        self._remove = button("Remove uploads", self._remove_uploads, variant="text")
        server: Any = Note(text=NO_TOKEN, kind="help")
        if self._files.trusted:
            folder = str(self._files.folder or "")
            self._folder = ui.TextInput(
                label="Folder on the server", value=folder, helper_text=FOLDER_HELP, styles=CELL, **STYLE
            )
            self._inside = ui.Select(label="Go to", options={}, styles=CELL | {"flex": "0 1 220px"}, **STYLE)
            self._folder.param.watch(lambda event: self._browse(event.new), "value")
            self._inside.param.watch(lambda event: self._browse(event.new) if event.new else None, "value")
            server = grid(self._folder, self._inside, self._unlisted)
        heading = Heading(title="Files", help="Upload companions too, such as the .bim and .fam of a .bed.")
        upload = Upload(self._files, self._received)
        self.layout = box(
            heading, upload, self._refusal, row(self._uploaded, self._remove, wrap=False), server
        )

    def refresh(self) -> None:
        files = self._files
        self._uploaded.text = "Uploaded: " + ", ".join(files.uploaded) if files.uploaded else ""
        self._remove.visible, self._remove.disabled = bool(files.uploaded), self._state.running
        if files.trusted:
            more = f"This folder has {files.unlisted:,} more entries than the lists hold. Type what you want."
            self._unlisted.text = more if files.unlisted else ""
            here = files.on_server(".")
            places = (
                {"This folder": "", "Up": str(here.parent)}
                if files.folder
                else {"Choose": "", "The working folder": str(here)}
            )
            self._inside.param.update(
                value="", options=places | {f"{name}/": str(here / name) for name in files.subfolders}
            )

    def _received(self, refusal: InputError | None) -> None:
        self._refusal.text = str(refusal or "")
        if refusal is None:
            self._state.take_uploads()

    def _remove_uploads(self) -> None:
        self._state.remove_uploads()

    def _browse(self, typed: str) -> None:
        if typed == str(self._files.folder) and not self._folder.error_state:
            return  # the field has only been told where it is
        try:
            self._files.browse(typed)
        except InputError as error:
            self._folder.param.update(helper_text=str(error), error_state=True)
        else:
            self._folder.param.update(
                value=str(self._files.folder), helper_text=FOLDER_HELP, error_state=False
            )
        self._state.changed()
