"""``icldyn pdf``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from icldyn.errors import InputError
from icldyn.store.formats.tables import number, read_table

SHOWN_SCORES = ["nll", "crps", "coverage_50", "coverage_90"]


def _file(text: str) -> Any:
    return Option(help=text, rich_help_panel="Where the file is ambiguous")


def _model(text: str, *names: str) -> Any:
    return Option(*names, help=text, rich_help_panel="The model")


def pdf(
    file: Annotated[Path, Argument(help="Text such as CSV, or Excel, Parquet, .npy, .npz, .h5 or .mat.")],
    out: Annotated[Path, Option(help="The folder for predictions.csv, scores.csv, the PDFs and the plots.")],
    column: Annotated[
        list[str] | None, Option(help="Its name, or its position from 1. Repeat it to predict up to 16 together.")
    ] = None,
    time: Annotated[
        str | None, Option(help="The column to order the rows by; or none, or reversed. By default it is looked for.")
    ] = None,
    where: Annotated[
        list[str] | None, Option(help="Keep one series of several, such as shop=north. It can be repeated.")
    ] = None,
    digits: Annotated[int, Option(min=1, max=4, help="Digits to a value. Each more is several times slower.")] = 2,
    last: Annotated[int | None, Option(min=1, help="Use only so many of the latest rows.")] = None,
    window: Annotated[
        int | None, Option(min=1, help="Leading rows that set the scale. By default a third, and at most 200.")
    ] = None,
    context: Annotated[int, Option(min=4, help="The most states in a prompt, if the model holds so many.")] = 1000,
    ahead: Annotated[int, Option(min=0, max=1000, help="Also predict so many steps past the end.")] = 0,
    paths: Annotated[int, Option(min=2, max=10_000, help="Paths to draw for those steps.")] = 200,
    forecaster: Annotated[
        list[str] | None, Option(help="A Python file or a Chronos model to score too. It can be repeated.")
    ] = None,
    model: Annotated[str | None, _model("A hub id or a folder. By default SmolLM2-135M.")] = None,
    revision: Annotated[str | None, _model("A commit, branch or tag on the hub.")] = None,
    tokenizer: Annotated[str | None, _model("A hub id or folder to take the tokenizer from.")] = None,
    prompt_format: Annotated[str, _model("auto, paper, commas or spaced.")] = "auto",
    temperature: Annotated[float, _model("Of the predictions. Above 1, every bin is refined.")] = 1.0,
    tolerance: Annotated[float | None, _model("The most probability left in coarse bins. By default 0.005.")] = None,
    device: Annotated[str, _model("auto, cpu or cuda.")] = "auto",
    dtype: Annotated[str, _model("auto, float32, bfloat16 or float16.")] = "auto",
    trust_remote_code: Annotated[bool, _model("Run the code that comes with it.", "--trust-remote-code")] = False,
    time_format: Annotated[str | None, _file("How its times are spelled, such as %d/%m/%Y.")] = None,
    period: Annotated[str | None, _file("The rows to keep of mixed ones: year, quarter, month, week or day.")] = None,
    sheet: Annotated[str | None, _file("The name of a workbook's sheet.")] = None,
    header_line: Annotated[int | None, _file("The line, from 1, that names the columns.")] = None,
    separator: Annotated[str | None, _file("A character, tab, space, or none for a single column.")] = None,
    decimal: Annotated[str | None, _file("The decimal mark: . or ,")] = None,
    missing: Annotated[list[str] | None, _file("A code such as -999; none if far values are data.")] = None,
    blank_lines: Annotated[str | None, _file("skip or missing.")] = None,
) -> None:
    """Predict each value of your own series from those before it, and score that beside the baselines."""
    from icldyn.cli.pdf_run import run_pdf
    from icldyn.config.sweeps import safe_name

    data: dict[str, Any] = {
        "file": str(file),
        "column": column,
        "time": time,
        "where": where or [],
        "last": last,
        "digits": digits,
        "window": window,
        "context": context,
        "ahead": ahead,
        "paths": paths,
    }
    data |= {"separator": separator, "decimal": decimal, "missing": missing or [], "blank_lines": blank_lines}
    data |= {"sheet": sheet, "header_line": header_line, "time_format": time_format, "period": period}
    checkpoint = {"id": model, "revision": revision, "dtype": dtype, "trust_remote_code": trust_remote_code}
    checkpoint["tokenizer"] = tokenizer
    added = {safe_name(entry).removesuffix(".py"): entry for entry in forecaster or []}
    if len(added) < len(forecaster or []):
        raise InputError("two of the forecasters have the same name; rename one's file")
    settings = {"prompt_format": prompt_format, "temperature": temperature, "forecasters": added}
    if temperature > 1:
        tolerance = 0.0
    if tolerance is not None:
        settings["tolerance"] = tolerance
    run_pdf(out, data, checkpoint, device, **settings)
    _summarise(out)
    if ahead:
        print(f"The {ahead} steps past the end are in ahead.csv and fan_chart.png.")


def _predictor_label(row: dict[str, str]) -> str:
    name = row["model"] or row["predictor"]
    return f"{name}, alone" if row["view"] == "alone" else name


def _rounded(cell: str) -> str:
    value = number(cell)
    return "" if value is None else f"{value:.4g}"


def _print_row(label: str, cells: list[str], width: int) -> None:
    print(f"{label:<{width}}" + "".join(f"{cell:>13}" for cell in cells))


def _summarise(out: Path) -> None:
    """Print each column's scores, and how much of the series they cover."""
    scores = read_table(out / "scores.csv")
    variables = list(dict.fromkeys(row["column"] for row in scores))
    width = max(len(_predictor_label(row)) for row in scores)
    for variable in variables:
        _print_row(variable if len(variables) > 1 else "", SHOWN_SCORES, width)
        for row in scores:
            if row["column"] == variable:
                _print_row(_predictor_label(row), [_rounded(row[name]) for name in SHOWN_SCORES], width)

    flagged = sum(row["out_of_range"] == "1" for row in read_table(out / "predictions.csv"))
    own = [row for row in scores if row["predictor"] == "model"]
    scored, off, outside = (sum(float(row[name]) for row in own) for name in ("states", "off_scale", "outside_digits"))
    if len(variables) > 1:
        print("Each column was predicted from the earlier rows, and from the columns before it in its own row.")
    print(
        f"{scored:.0f} {'values' if len(variables) > 1 else 'states'} scored. {flagged} lay outside the range that set "
        f"their scale (out_of_range), {off:.0f} of them past its ends (off_scale), and those have no NLL.\n"
        f"The model put {outside / len(own):.1%} of its probability outside the digits.\n"
        f"Wrote predictions.csv, scores.csv, pdfs.h5, forecast.png and calibration.png in {out}."
    )
