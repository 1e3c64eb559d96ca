from collections.abc import Callable

import click

from benchmarks import (
    baseline,
    classroom,
    dragging,
    engine,
    estimators,
    routes,
    sizes,
    static_site,
    tabs,
    waiting,
)

PARTS = (
    "engine",
    "routes",
    "estimators",
    "drags",
    "waits",
    "site",
    "class",
    "memory",
    "functions",
    "commands",
    "tabs",
    "baseline",
    "defaults",
    "frames",
    "playback",
)


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(PARTS))
@click.option("--peer", required=True, help="The Python that has Neural Tangents.")
@click.option("--baseline", "commit", default="0276b17", show_default=True)
@click.option("--rounds", default=3, show_default=True, help="For the baseline.")
@click.option("--class-seconds", default=60.0, show_default=True)
@click.option("--updates", default=2000, show_default=True, help="For the memory run.")
@click.option(
    "--tab-factor", "tab_factors", multiple=True, default=[0.1, 1.0, 10.0], show_default=True
)
def main(
    parts: tuple[str, ...],
    peer: str,
    commit: str,
    rounds: int,
    class_seconds: float,
    updates: int,
    tab_factors: tuple[float, ...],
) -> None:
    """Print the tables of docs/performance.md: all of them, or the PARTS named."""
    runs: dict[str, Callable[[], None]] = {
        "engine": lambda: engine.run(peer),
        "routes": routes.run,
        "estimators": estimators.run,
        "drags": dragging.run,
        "waits": waiting.run,
        "site": lambda: static_site.run(trees),
        "class": lambda: classroom.run_classes(class_seconds),
        "memory": lambda: classroom.run_memory(updates),
        "functions": sizes.run_functions,
        "commands": sizes.run_commands,
        "tabs": lambda: tabs.run(tab_factors),
        "baseline": lambda: baseline.run(
            trees, *[baseline.measure_calls, baseline.measure_pages] * rounds
        ),
        "defaults": lambda: baseline.run(trees, tabs.measure_default_views),
        "frames": lambda: baseline.run(trees, *[dragging.measure_frame_intervals] * rounds),
        "playback": lambda: classroom.run_playback(trees),
    }
    with baseline.check_out_trees(commit) as trees:
        for part in parts or PARTS:
            runs[part]()


main()
