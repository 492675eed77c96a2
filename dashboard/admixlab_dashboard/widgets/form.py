"""Fields tied to parameters, and forms derived from the engine's settings classes."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import panel as pn
import panel_material_ui as ui
import param

from admixlab.runtime.errors import InputError
from admixlab.runtime.settings import ADVANCED, Settings
from admixlab_dashboard.formatting import FROM_PYTHON, bare_names, label_of, message_of
from admixlab_dashboard.state.relevance import applies, conditions
from admixlab_dashboard.widgets.card import stack

_PLACE = {"sizing_mode": "stretch_width", "margin": (6, 0, 0, 0)}
STYLE, MANY_STYLE = _PLACE | {"size": "small"}, _PLACE | {"visual_size": "small"}
CELL = {"flex": "1 1 200px", "min-width": "0"}

# Drawn here, since an offline notebook has no icon font.
_ICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 24 24">'
    '<path d="{}" fill="none" stroke="currentColor" stroke-width="2"/></svg>'
)
UNFOLD, FOLD = _ICON.format("M7 10l5 5 5-5"), _ICON.format("M7 15l5-5 5 5")
DOWNLOAD = _ICON.format("M12 4v11M7 10l5 5 5-5M5 20h14")


class Field:
    """A widget for the parameter `name` of `owner`. `refresh` brings the widget up to date."""

    def __init__(self, owner: param.Parameterized, name: str, kind: Any, **options: Any) -> None:
        self.owner, self.name = owner, name
        declared = owner.param[name]
        self._help = options.get("helper_text", declared.doc or "")
        self._fault = ""
        self._refreshing = False
        defaults = (MANY_STYLE if kind is ui.MultiChoice else STYLE) | {
            "label": label_of(name, declared.label)
        }
        defaults |= {"helper_text" if "helper_text" in kind.param else "description": self._help}
        self.widget = kind(**defaults | ({"sizing_mode": None} if "width" in options else {}) | options)
        self._shown: Any = object()
        self.widget.param.watch(self._edited, "value")

    def refresh(
        self, error: InputError | None = None, choices: Mapping[str, Any] | None = None, shown: Any = None
    ) -> None:
        """An `error` about this field replaces its line of help. `shown` is the value that is in effect."""
        value = self._to_widget(getattr(self.owner, self.name) if shown is None else shown)
        changes: dict[str, Any] = {}
        if choices is not None:
            choices = self._including(value, choices)
            if list(choices.items()) != list(dict(self.widget.options).items()):
                changes = {"options": choices, "value": value}
        # Only a change of the parameter is sent, so that a refresh never undoes what is being typed.
        if value != self._shown:
            changes["value"], self._shown, self._fault = value, value, ""
        if "helper_text" in self.widget.param:
            fault = self._fault or (message_of(error) if error and error.field == self.name else "")
            changes |= {"helper_text": fault or self._help, "error_state": bool(fault)}
        if self.name in conditions(self.owner):
            changes["visible"] = applies(self.owner, self.name)
        self._refreshing = True
        try:
            self.widget.param.update(changes)
        finally:
            self._refreshing = False

    @staticmethod
    def _including(value: Any, choices: Mapping[str, Any]) -> dict[str, Any]:
        """What is already chosen stays on offer, as a file does when another folder is opened."""
        chosen = value if isinstance(value, list) else [value]
        return dict(choices) | {
            bare_names(str(item)): item for item in chosen if item and item not in choices.values()
        }

    def _edited(self, event: Any) -> None:
        if self._refreshing:
            return
        try:
            value = self._from_widget(event.new)
            setattr(self.owner, self.name, value)
            self._shown, self._fault = self._to_widget(value), ""
        except ValueError as error:
            self._fault = f"{message_of(error)} Until this is mended, {self._shown or 'the default'} is used."
        if "helper_text" in self.widget.param:
            self.widget.param.update(helper_text=self._fault or self._help, error_state=bool(self._fault))

    def _to_widget(self, value: Any) -> Any:
        return value

    def _from_widget(self, value: Any) -> Any:
        return value


class Dropdown(Field):
    """One of some choices, where None is shown as the choice whose value is empty."""

    def __init__(self, owner: param.Parameterized, name: str, **options: Any) -> None:
        super().__init__(owner, name, ui.Select, **{"options": {}} | options)

    def _to_widget(self, value: Any) -> Any:
        return "" if value is None else value if isinstance(value, str) else FROM_PYTHON

    def _from_widget(self, value: Any) -> Any:
        return value or None


class Choices(Field):
    def __init__(self, owner: param.Parameterized, name: str, **options: Any) -> None:
        super().__init__(owner, name, ui.MultiChoice, **{"options": {}} | options)


class Switcher(Field):
    """A row of buttons, one for each section of a view."""

    def __init__(self, owner: param.Parameterized, name: str, width: int) -> None:
        sections = list(owner.param[name].objects)
        super().__init__(
            owner, name, ui.RadioButtonGroup, options=sections, width=width, label="", description=None
        )


class Slider(Field):
    def __init__(
        self, owner: param.Parameterized, name: str, start: float, end: float, step: float, **options: Any
    ) -> None:
        kind = ui.IntSlider if isinstance(owner.param[name], param.Integer) else ui.FloatSlider
        shown = {
            "format": "0,0" if kind is ui.IntSlider else "0.00[0]",
            "margin": (0, 8),
            "styles": {"min-width": "200px"},
        }
        super().__init__(owner, name, kind, start=start, end=end, step=step, **shown | options)


class TextField(Field):
    """A number, a text, or a list of either with commas between. Left empty, it is the default."""

    def __init__(self, owner: param.Parameterized, name: str, **options: Any) -> None:
        super().__init__(owner, name, ui.TextInput, **options)

    def _to_widget(self, value: Any) -> str:
        values = value if isinstance(value, list) else [] if value is None else [value]
        return ", ".join(f"{item:.10g}" if isinstance(item, float) else str(item) for item in values)

    def _from_widget(self, value: str) -> Any:
        declared = self.owner.param[self.name]
        if not value.strip():
            return type(self.owner).param[self.name].default
        if isinstance(declared, param.List):
            kind = str if declared.item_type is str else float
            return [_parsed(kind, word) for word in value.split(",") if word.strip()]
        if isinstance(declared, param.Number):
            return _parsed(int if isinstance(declared, param.Integer) else float, value)
        return value.strip()


def _parsed(kind: type, word: str) -> Any:
    try:
        return kind(word.strip())
    except ValueError:
        raise ValueError(f"{word.strip()!r} is not a {'whole ' * (kind is int)}number.") from None


def field_for(owner: param.Parameterized, name: str, **options: Any) -> Field:
    declared = owner.param[name]
    if isinstance(declared, param.Boolean):
        return Field(owner, name, ui.Switch, **options)
    if isinstance(declared, param.Selector):
        choices = {str(value or "default"): value or "" for value in declared.objects}
        return Dropdown(owner, name, options=choices, **options)
    return TextField(owner, name, **options)


class Form:
    """A field for each setting not in `without`; for a text, only if in `texts`. Advanced ones fold away."""

    def __init__(
        self,
        settings: Settings,
        without: Collection[str] = (),
        arrange: Callable[..., Any] = stack,
        folded: Collection[str] = (),
        unfolded: Collection[str] = (),
        extra: Collection[Any] = (),
        texts: Collection[str] = (),
    ) -> None:
        self._settings, self._arrange = settings, arrange
        self._cell = {} if arrange is stack else {"styles": CELL}
        # A text setting may name a file, which a visitor must choose from their own and never type.
        names = [
            name
            for name in settings.names()
            if name in texts or (name not in without and not isinstance(settings.param[name], param.String))
        ]
        self._advanced = [
            name
            for name in names
            if name in folded or ((settings.param[name].precedence or 0) >= ADVANCED and name not in unfolded)
        ]
        self.fields: list[Field] = []
        self.basic = self._widgets([name for name in names if name not in self._advanced])
        self.details = folding("Advanced settings", lambda: arrange(*self._widgets(self._advanced), *extra))
        self.details.visible = bool(self._advanced)

    @property
    def layout(self) -> Any:
        return stack(self._arrange(*self.basic), self.details, gap=4)

    def refresh(self, error: InputError | None = None) -> None:
        for field in self.fields:
            field.refresh(error)

    def _widgets(self, names: list[str]) -> list[Any]:
        fields = [field_for(self._settings, name, **self._cell) for name in names]
        for field in fields:
            field.refresh()
        self.fields += fields
        return [field.widget for field in fields]


def folding(title: str, content: Callable[[], Any], opened: bool = False) -> Any:
    """A section that costs nothing until it is opened."""
    section = stack(gap=4)
    body: list[Any] = []

    def toggle(_: Any) -> None:
        if body:
            body[0].visible = not body[0].visible
        else:
            body.append(content())
            section.append(body[0])
        opener.end_icon = FOLD if body[0].visible else UNFOLD

    opener = ui.Button(label=title, variant="text", size="small", end_icon=UNFOLD, margin=0, on_click=toggle)
    section.append(opener)
    if opened:
        toggle(None)
    return section


def button(label: str, action: Callable[[], None], **options: Any) -> Any:
    defaults = {"variant": "outlined", "size": "small", "margin": 0, "disable_elevation": True}
    return ui.Button(label=label, on_click=lambda _: action(), **defaults | options)


def row(*parts: Any, wrap: bool = True) -> Any:
    styles = {"gap": "8px", "align-items": "center", "flex-wrap": "wrap" if wrap else "nowrap"}
    for part in parts:
        part.align = "center"
    return pn.Row(*parts, styles=styles, margin=0, sizing_mode="stretch_width")
