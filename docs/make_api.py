"""Write api.md from the public docstrings. A test checks that it is current."""

import ast
import inspect
from pathlib import Path

import fastmetrics as fm

PAGE = Path(__file__).with_name("api.md")
# Other calls make these, so their constructors are not shown.
RESULTS = {
    "Comparison",
    "Difference",
    "Gains",
    "OperatingPoints",
    "GroupMetrics",
    "Interval",
    "Metric",
    "OperatingPoint",
}
HOMES = {
    alias.name: node.module
    for node in ast.parse(Path(fm.__file__).read_text("utf-8")).body
    if isinstance(node, ast.ImportFrom)
    for alias in node.names
}
SECTIONS = {
    "_metrics": "Metrics",
    "_tables": "Tables",
    "_analysis": "Analysis",
    "_stats": "Analysis",
    "_functions.displays": "Displays",
    "_functions": "scikit-learn's functions",
    "": "Settings, storage and warnings",
}


def signature(name, function):
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(function).parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def members(cls):
    """The public members that this package defines, in the order of their source."""
    homes = [home for home in cls.__mro__ if home.__module__.startswith("fastmetrics")]
    names = dict.fromkeys(name for home in homes for name in vars(home) if name[0] != "_")
    for name in names:
        member = getattr(cls, name)
        if (isinstance(member, property) or callable(member)) and inspect.getdoc(member):
            title = name if isinstance(member, property) else signature(name, member)
            yield f"- `{title}`: {' '.join(inspect.getdoc(member).split())}"


def entry(name, item):
    parts = [f"### {name}"]
    is_class = inspect.isclass(item)
    if not (is_class and (issubclass(item, Warning) or name in RESULTS)):
        parts.append(f"`{signature(name, item)}`")
    if hasattr(item, "_fields"):
        parts.append("Fields: " + ", ".join(f"`{field}`" for field in item._fields))
    parts += [inspect.getdoc(item), "\n".join(members(item)) if is_class else ""]
    return "\n\n".join(filter(None, parts))


def render():
    entries = {title: [] for title in SECTIONS.values()}
    for name in sorted(set(fm.__all__) - {"integrations"}, key=lambda n: (n in RESULTS, n)):
        item = getattr(fm, name)
        home = HOMES[name].removeprefix("fastmetrics.")
        title = next(title for folder, title in SECTIONS.items() if home.startswith(folder))
        entries[title].append(entry(name, item))
    head = (
        "# API reference\n\nMade from the docstrings by `python docs/make_api.py`. "
        "The integrations are in\n"
        "[Training loops](training-loops.md) and [Large data](large-data.md#dask)."
    )
    sections = ("\n\n".join([f"## {title}", *texts]) for title, texts in entries.items())
    return "\n\n".join([head, *sections]) + "\n"


if __name__ == "__main__":
    PAGE.write_text(render(), encoding="utf-8")
