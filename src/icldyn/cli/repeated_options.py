"""Refusing an option that is given twice."""

from typing import Any

from typer.core import TyperCommand

from icldyn.errors import InputError


class NoRepeatsCommand(TyperCommand):
    """A command that refuses a second value for an option that takes one. Typer would keep only the last value."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        _, _, options_given = self.make_parser(ctx).parse_args(list(args))
        for option in options_given:
            can_repeat = option.multiple or getattr(option, "is_flag", False)
            if options_given.count(option) > 1 and not can_repeat:
                raise InputError(
                    f"{option.opts[0]} is given more than once, and takes one value; run the command once for each"
                )
        return super().parse_args(ctx, args)
