"""Refusing a file's name, a Study or a Run that was given in another's place."""

from admixlab.core.run import Run
from admixlab.core.study import Study
from admixlab.runtime.errors import InputError, Setting

_SOURCES: dict[type, str] = {
    Study: "A Study comes from `read_study`, or is a simulation's `.study`.",
    Run: "A Run comes from `infer`, `import_calls` or `open_run`.",
}


def require_kind(value: object, keyword: str, *kinds: type, optional: bool = False) -> None:
    if isinstance(value, kinds) or (optional and value is None):
        return
    wanted = " or a ".join(kind.__name__ for kind in kinds)
    cause = f" takes a {wanted}, not a {type(value).__name__}. "
    raise InputError([Setting(keyword), cause, " ".join(_SOURCES[kind] for kind in kinds)], keyword)
