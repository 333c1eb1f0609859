"""Gathers everything that a build has to say about its input, so that it can all be mended in one go."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ccicl_core.cache import cache_folder
from ccicl_core.errors import DataError

Warn = Callable[[str], None]
WARNINGS_OF_A_KIND = 10
PROBLEMS_OF_A_KIND = 50


@dataclass
class InputReport:
    """Each line reads "where: what". A problem stops the build, but only once all the input has been looked at."""

    warnings: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)
    encoding: str | None = None  # that the user gave for text that is not UTF-8

    def warn(self, line: str) -> None:
        self.warnings.append(line)

    def fail(self, line: str) -> None:
        self.problems.append(line)

    def stop_on_problems(self) -> None:
        if self.problems:
            raise self.error()

    def error(self) -> DataError:
        problems, warnings = abridged(self.problems, PROBLEMS_OF_A_KIND), abridged(self.warnings)
        if len(problems) == 1 and not warnings:
            return DataError(problems[0])
        parts = ["\n  - ".join(["nothing was built, because of:", *problems])]
        parts += ["\n  - ".join(["Warnings:", *warnings])] if warnings else []
        if {*self.problems, *self.warnings} - {*problems, *warnings}:
            whole = cache_folder() / "last-report.txt"
            whole.write_text("".join(f"{line}\n" for line in self.problems + self.warnings), "utf-8", "replace")
            parts.append(f"The whole report is in {whole}")
        return DataError("\n".join(parts))


def likewise(count: int) -> str:
    """The end of a line that names only the first of `count` cases."""
    return f" (likewise {count - 1:,} more)" if count > 1 else ""


def abridged(lines: Sequence[str], each: int = WARNINGS_OF_A_KIND) -> list[str]:
    """A few lines of every kind, so that a thousand copies do not hide one misnamed folder."""
    kinds: dict[tuple[str, ...], list[str]] = {}
    for line in lines:
        opening_words = line.partition(": ")[2].split()[:5]
        kinds.setdefault(tuple(filter(str.isalpha, opening_words)), []).append(line)
    return [
        line
        for alike in kinds.values()
        for line in (alike if len(alike) <= each + 1 else [*alike[:each], f"and {len(alike) - each:,} more like that"])
    ]
