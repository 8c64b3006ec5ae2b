"""Prints a benchmark's tables, and remembers each figure that misses its bar."""

missed: list[str] = []


def print_row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def print_header(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def ratio(what: object, value: float, least: float = 0, most: float = float("inf")) -> str:
    """A table's cell. `what` names it if it lies outside its bar."""
    if least <= value <= most:
        return f"{value:.2f}x"
    bar = f"at least {least:.3g}" if value < least else f"at most {most:.3g}"
    missed.append(f"{what}: {value:.2f}x, where the bar is {bar}")
    return f"{value:.2f}x (missed)"


def fail_if_missed() -> None:
    if missed:
        raise SystemExit("\n".join(["", "Missed:", *missed]))
