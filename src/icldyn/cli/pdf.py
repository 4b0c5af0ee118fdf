"""``icldyn pdf``: its options, and the scores that it prints. The work is done in ``pdf_run``."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from icldyn.errors import InputError
from icldyn.store.formats.tables import number, read_table

PRINTED_SCORES = ["nll", "crps", "coverage_50", "coverage_90"]
SCORES_LEGEND = (
    "nll is the mean negative log-likelihood, and crps the mean continuous ranked probability score. Lower is better.\n"
    "coverage_50 and coverage_90 are the shares of values inside the predicted central 50% and 90% intervals."
)


def _file_option(help_text: str) -> Any:
    return Option(help=help_text, rich_help_panel="How to read the file, if that is ambiguous")


def _model_option(help_text: str, *flags: str) -> Any:
    return Option(*flags, help=help_text, rich_help_panel="The language model")


def pdf(
    file: Annotated[
        Path, Argument(help="The data: a text table such as CSV, or an Excel, Parquet, .npy, .npz, .h5 or .mat file.")
    ],
    out: Annotated[
        Path, Option(help="The folder to write predictions.csv, scores.csv, the distributions and the plots in.")
    ],
    column: Annotated[
        list[str] | None,
        Option(help="The column to predict, by name or by position from 1. Repeat it to predict up to 16 together."),
    ] = None,
    time: Annotated[
        str | None,
        Option(
            help="The column of times to sort the rows by. Give none to keep the file's order, or reversed if the "
            "newest row comes first. By default a column of times is looked for."
        ),
    ] = None,
    where: Annotated[
        list[str] | None,
        Option(help="Keep only the rows that match COLUMN=VALUE, such as shop=north. Repeat it for more conditions."),
    ] = None,
    digits: Annotated[
        int,
        Option(
            min=1,
            max=4,
            help="The number of digits that each value is written with. Each extra digit is several times slower.",
        ),
    ] = 2,
    last: Annotated[int | None, Option(min=1, help="Use only this many of the latest rows.")] = None,
    window: Annotated[
        int | None,
        Option(
            min=1,
            help="The number of leading rows that set the scale. They are not predicted. By default a third of the "
            "rows, and at most 200.",
        ),
    ] = None,
    context: Annotated[
        int, Option(min=4, help="The most rows in one prompt. A model with a shorter context window gets fewer.")
    ] = 1000,
    ahead: Annotated[int, Option(min=0, max=1000, help="Also forecast this many steps past the last row.")] = 0,
    paths: Annotated[int, Option(min=2, max=10_000, help="The number of paths to sample for --ahead.")] = 200,
    forecaster: Annotated[
        list[str] | None,
        Option(help="Another forecaster to score: a Python file, or a Chronos model's id. Repeat it for several."),
    ] = None,
    model: Annotated[
        str | None, _model_option("The model's Hugging Face id or folder. By default SmolLM2-135M.")
    ] = None,
    revision: Annotated[str | None, _model_option("The model's commit, branch or tag on the Hugging Face hub.")] = None,
    tokenizer: Annotated[
        str | None, _model_option("Take the tokenizer from this Hugging Face id or folder, and not from the model.")
    ] = None,
    prompt_format: Annotated[
        str,
        _model_option("How the series is written: paper, commas or spaced. auto picks one that suits the tokenizer."),
    ] = "auto",
    temperature: Annotated[
        float,
        _model_option("Above 1 the predictions are wider, and below 1 sharper. Above 1, --tolerance is set to 0."),
    ] = 1.0,
    tolerance: Annotated[
        float | None,
        _model_option(
            "The most probability of a prediction that may stay in bins coarser than the last digit. 0 is exact, and "
            "slowest. By default 0.005."
        ),
    ] = None,
    device: Annotated[str, _model_option("Where the model runs: auto, cpu or cuda.")] = "auto",
    dtype: Annotated[str, _model_option("The model's precision: auto, float32, bfloat16 or float16.")] = "auto",
    trust_remote_code: Annotated[
        bool, _model_option("Allow the Python code that comes with the model to run.", "--trust-remote-code")
    ] = False,
    time_format: Annotated[str | None, _file_option("How the times are written, such as %d/%m/%Y.")] = None,
    period: Annotated[
        str | None,
        _file_option("Which rows to keep, if the file mixes periods: year, quarter, month, week or day."),
    ] = None,
    sheet: Annotated[str | None, _file_option("The name of the sheet to read, in an Excel workbook.")] = None,
    header_line: Annotated[int | None, _file_option("The line that names the columns, counted from 1.")] = None,
    separator: Annotated[
        str | None, _file_option("What separates the columns: a character, tab or space. Give none for one column.")
    ] = None,
    decimal: Annotated[str | None, _file_option("The decimal mark: . or ,")] = None,
    missing: Annotated[
        list[str] | None,
        _file_option(
            "A code that stands for a missing value, such as -999. Repeat it for several. Give none to read values "
            "that look like such codes as data."
        ),
    ] = None,
    blank_lines: Annotated[
        str | None, _file_option("What an empty line in a single column means: skip it (skip), or a gap (missing).")
    ] = None,
) -> None:
    """Predict each value of your own series from the earlier values, with a language model and with baselines.

    Each prediction is a probability density function (PDF), and is scored against the value that was observed.
    """
    from icldyn.cli.pdf_run import run_pdf

    data = {
        "file": str(file),
        "column": column,
        "time": time,
        "where": where if where else [],
        "last": last,
        "digits": digits,
        "window": window,
        "context": context,
        "ahead": ahead,
        "paths": paths,
        "separator": separator,
        "decimal": decimal,
        "missing": missing if missing else [],
        "blank_lines": blank_lines,
        "sheet": sheet,
        "header_line": header_line,
        "time_format": time_format,
        "period": period,
    }
    checkpoint = {
        "id": model,
        "revision": revision,
        "dtype": dtype,
        "trust_remote_code": trust_remote_code,
        "tokenizer": tokenizer,
    }
    forecasters = _name_forecasters(forecaster) if forecaster else {}
    settings = {"prompt_format": prompt_format, "temperature": temperature, "forecasters": forecasters}
    if temperature > 1:  # which moves probability into the unlikely bins, so those must be refined too
        tolerance = 0.0
    if tolerance is not None:
        settings["tolerance"] = tolerance
    run_pdf(out, data, checkpoint, device, **settings)

    scores = read_table(out / "scores.csv")
    _print_scores(scores)
    _print_counts(scores, read_table(out / "predictions.csv"))
    print(f"Wrote predictions.csv, scores.csv, pdfs.h5, forecast.png and calibration.png in {out}.")
    if ahead:
        print(f"The {ahead} steps past the end are in ahead.csv and fan_chart.png.")


def _name_forecasters(forecasters: list[str]) -> dict[str, str]:
    """Name each value of ``--forecaster`` after the last part of its path or id."""
    from icldyn.config.sweeps import safe_name

    by_name = {safe_name(forecaster).removesuffix(".py"): forecaster for forecaster in forecasters}
    if len(by_name) < len(forecasters):
        raise InputError("two of the forecasters have the same name; rename the file of one")
    return by_name


def _print_scores(scores: list[dict[str, str]]) -> None:
    """Print a table for each column of the data, with a row for each predictor."""
    columns = list(dict.fromkeys(row["column"] for row in scores))
    width = max(len(_predictor_label(row)) for row in scores)
    for column in columns:
        _print_row(column if len(columns) > 1 else "", PRINTED_SCORES, width)
        for row in scores:
            if row["column"] == column:
                _print_row(_predictor_label(row), [_rounded(row[name]) for name in PRINTED_SCORES], width)
    print(SCORES_LEGEND)


def _predictor_label(row: dict[str, str]) -> str:
    """Name a row's predictor. "alone" marks one that read this column by itself, without the other columns."""
    name = row["model"] if row["model"] else row["predictor"]
    return f"{name}, alone" if row["view"] == "alone" else name


def _rounded(cell: str) -> str:
    value = number(cell)
    return "" if value is None else f"{value:.4g}"


def _print_row(label: str, cells: list[str], width: int) -> None:
    print(f"{label:<{width}}" + "".join(f"{cell:>13}" for cell in cells))


def _print_counts(scores: list[dict[str, str]], predictions: list[dict[str, str]]) -> None:
    """Say how much of the series the model's scores cover."""
    model_rows = [row for row in scores if row["predictor"] == "model"]
    scored = sum(float(row["states"]) for row in model_rows)
    off_scale = sum(float(row["off_scale"]) for row in model_rows)
    outside_digits = sum(float(row["outside_digits"]) for row in model_rows) / len(model_rows)
    out_of_range = [row["out_of_range"] for row in predictions].count("1")
    has_several_columns = len({row["column"] for row in scores}) > 1
    if has_several_columns:
        print("Each column was predicted from the earlier rows, and from the columns before it in its own row.")
    print(
        f"{scored:.0f} {'values' if has_several_columns else 'states'} scored. {out_of_range} lay outside the range "
        f"that set their scale (out_of_range).\nThe scale is wider than that range, but {off_scale:.0f} of them lay "
        "past its ends (off_scale), and so have no NLL."
    )
    print(f"The model put {outside_digits:.1%} of its probability outside the digits.")
