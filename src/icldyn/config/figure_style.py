"""The look of every figure."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, JsonValue

from icldyn.config.fields import Positive, Section


def _dotted(settings: Any) -> Any:
    """``{font: {size: 8}}``, which a dotted key on the command line becomes, is ``font.size``."""
    if not isinstance(settings, dict):
        return settings
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        inner = _dotted(value) if isinstance(value, dict) else None
        flat |= {key: value} if inner is None else {f"{key}.{name}": each for name, each in inner.items()}
    return flat


class FigureStyle(Section):
    width: Annotated[Positive, Field(ge=2.5, le=30)] | None  # inches
    titles: bool
    notes: bool
    rc: Annotated[dict[str, JsonValue], BeforeValidator(_dotted)]
