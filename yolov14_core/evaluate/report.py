"""The report: one HTML file that needs no other file, no script and no network."""

from base64 import b64encode
from collections.abc import Mapping, Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined

from yolov14_core.evaluate import charts, tables, worst
from yolov14_core.evaluate.result import Result


def html_report(results: Sequence[Result], pictures: Sequence[Mapping[int, bytes]] = ()) -> str:
    """`pictures` has the drawn worst frames of the first results, in their order."""
    environment = Environment(
        loader=PackageLoader("yolov14_core.evaluate"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters["base64"] = lambda data: b64encode(data).decode()
    drawn = {id(result): frames for result, frames in zip(results, pictures, strict=False)}
    names = list(dict.fromkeys(result.name for result in results))
    return environment.get_template("report.html").render(
        results=results,
        groups=tables.by_benchmark(results),
        pictures_of=lambda result: drawn.get(id(result), {}),
        colour_of=lambda result: f"run{names.index(result.name) % 6}",
        legend={"right": worst.RIGHT, "false": worst.FALSE, "missed": worst.MISSED, "ignored": worst.IGNORED},
        tables=tables,
        charts=charts,
    )
