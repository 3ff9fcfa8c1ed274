"""The results in Markdown."""

from race import OURS, PEER
from trees.engines import LLEAVES
from trees.models import FEATURES, MODELS
from trees.race import Results, Timing


def _cell(timing: Timing | None, ours: Timing) -> str:
    if timing is None:
        return ""
    if isinstance(seconds := timing.result, str):
        return seconds
    size, unit = (1e3 * seconds, "ms") if seconds >= 1e-3 else (1e6 * seconds, "µs")
    text = f"{size:,.{(size < 100) + (size < 10)}f} {unit}"
    if timing is ours or isinstance(ours.result, str):
        return text
    return f"{text} ({seconds / ours.result:,.1f}×)"


def render(cpu: str, races: dict[str, Results]) -> str:
    rows: list[str] = []
    versions: dict[str, str] = {}
    for name, results in races.items():
        engines = OURS, PEER, MODELS[name].library, LLEAVES
        for task, timings in results.items():
            cells = [_cell(timings.get(engine), timings[OURS]) for engine in engines]
            rows.append(f"| {name} | {task.rows:,} | {task.threads} | {' | '.join(cells)} |")
            versions |= {engine: t.version for engine, t in timings.items() if t.version}
    return "\n".join(
        [
            f"Trees on {cpu}, with {', '.join(map(' '.join, versions.items()))}.",
            f"The time of a call from Python. In brackets: how many times as fast {OURS} is.",
            "",
            f"| Model | Rows | Threads | {OURS} | {PEER} | Training library | {LLEAVES} |",
            "|---|" + "--:|" * 6,
            *rows,
            "",
            *(
                f"- {name}: {m.trees} trees of {m.library} on {FEATURES} features; {m.description}"
                for name, m in MODELS.items()
                if name in races
            ),
        ]
    )
