"""A command that refuses an option given twice, where Typer would keep only the last value."""

from typing import Any

from typer.core import TyperCommand

from icldyn.errors import InputError


class OnceEach(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            if given.count(option) > 1 and not (option.multiple or getattr(option, "is_flag", False)):
                raise InputError(f"{option.opts[0]} is given more than once, and takes one value; run once for each")
        return super().parse_args(ctx, args)
