"""The results in Markdown."""

from typing import Any

from generation.engines import ENGINES, OURS
from generation.race import Results, Trial
from generation.tasks import Task


def _row(*cells: object) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def _speed(task: Task, trial: Trial, memory: Trial, ours: Trial | None) -> str:
    if not trial.is_right:
        return "differs"
    notes = []
    if not task.is_prompt:
        notes.append(f"{trial.bytes_for_a_token * memory.seconds / trial.seconds:.0%}")
    if ours and ours.is_right:
        notes.append(f"{trial.seconds / ours.seconds:.2f}×")
    return f"{task.tokens / trial.seconds:,.1f}" + (f" ({', '.join(notes)})" if notes else "")


def _setting(setting: dict[str, Any]) -> str:
    words = {
        key: {True: "on", False: "off"}[v] if type(v) is bool else v for key, v in setting.items()
    }
    return ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in words.items())


def _rows(results: Results, tasks: list[Task], first: str | None) -> list[str]:
    rows = []
    for name, trials in results.engines.items():
        cells = ["failed"] * len(tasks) + [""]
        if trials:
            ours = results.engines[first] if first and ENGINES[name].package != OURS else {}
            cells = [_speed(task, trials[task], results.memory, ours.get(task)) for task in tasks]
            cells.append(f"{max(trial.error for trial in trials.values()):.1%}")
        rows.append(_row(ENGINES[name].title, results.threads, *cells))
    return rows


def _notes(results: Results) -> list[str]:
    threads = f"{results.threads} thread{'s' * (results.threads > 1)}"
    speed, way = 1e-9 / results.memory.seconds, _setting(results.memory.setting)
    notes = [f"- The memory's limit on {threads}: {speed:.1f} GB/s ({way})"]
    for name, trials in results.engines.items():
        chosen = [
            f"{t.title.lower()} ({_setting(r.setting)})" for t, r in trials.items() if r.setting
        ]
        if chosen:
            notes.append(f"- The best of {ENGINES[name].title} on {threads}: {'; '.join(chosen)}")
    return notes


def render(heading: str, races: list[Results], tasks: list[Task]) -> str:
    first = next((name for name in races[0].engines if ENGINES[name].package == OURS), None)
    legend = "Tokens a second. In brackets: decoding's share of the memory's limit"
    if first:
        legend += f', and how many times as fast "{ENGINES[first].title}" is'
    versions = {
        ENGINES[name].package: trial.version
        for results in races
        for name, trials in results.engines.items()
        for trial in trials.values()
    }
    return "\n".join(
        [
            f"{heading}, with {', '.join(map(' '.join, versions.items()))}.",
            f"{legend}.",
            "",
            _row("Engine", "Threads", *(task.title for task in tasks), "Error of logits"),
            "|---|" + "--:|" * (len(tasks) + 2),
            *(row for results in races for row in _rows(results, tasks, first)),
            "",
            *(note for results in races for note in _notes(results)),
        ]
    )
