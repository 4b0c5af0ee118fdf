"""The settings under ``figure_style``, which apply to every figure."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, JsonValue

from icldyn.config.fields import Positive, Section


def _flatten(settings: Any) -> Any:
    """Turn ``{font: {size: 8}}`` into ``{font.size: 8}``.

    Matplotlib's keys have dots, and a dotted key on the command line arrives here as nested mappings.
    """
    if not isinstance(settings, dict):
        return settings
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        if isinstance(value, dict):
            for inner_key, inner_value in _flatten(value).items():
                flat[f"{key}.{inner_key}"] = inner_value
        else:
            flat[key] = value
    return flat


class FigureStyle(Section):
    width: Annotated[Positive, Field(ge=2.5, le=30)] | None  # in inches; with None, each figure has its own
    titles: bool  # whether to draw the figures' titles
    notes: bool  # whether to draw the line under a figure that names its model and the size of the experiment
    rc: Annotated[dict[str, JsonValue], BeforeValidator(_flatten)]  # Matplotlib's rcParams
