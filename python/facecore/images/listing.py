"""Who is in which file, from folders and file names."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from facecore.images import folders


@dataclass
class Listing:
    """Files to decode. Each has a ``person``, and perhaps other columns."""

    paths: list[Path] = field(default_factory=list)
    rows: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    #: Whether the files were only found, so that some may be no images at all.
    is_found: bool = True

    def add(self, path: Path, columns: dict[str, str]) -> None:
        self.paths.append(path)
        self.rows.append(columns)


def by_folder(folder: Path) -> Listing:
    """One folder a person."""
    people, loose = folders.people(folder)
    if not people:
        raise ValueError(
            f"{folder} has no folder for each person; if the person is in each file's name, "
            "give a pattern such as '{person}-*.jpg'"
        )
    listing = Listing()
    for person, paths in people.items():
        if not paths:
            listing.notes.append(f"left out {person}, whose folder is empty")
        for path in paths:
            listing.add(path, {"person": person})
    if stray := [path.name for path in loose if path.suffix.lower() in folders.SUFFIXES]:
        listing.notes.append(f"left out {len(stray)} in no person's folder, such as {stray[0]}")
    return listing


def compile_pattern(pattern: str) -> re.Pattern[str]:
    """A regular expression with a ``person`` group, or a template such as ``{person}-*.jpg``."""
    expression = pattern
    if "(?P<" not in pattern:
        expression = re.escape(pattern).replace(r"\*", ".*").replace(r"\?", ".")
        expression = re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>.+?)", expression) + "$"
    try:
        compiled = re.compile(expression, re.IGNORECASE)
    except re.error as error:
        raise ValueError(f"the pattern {pattern!r} is not valid: {error}") from None
    if "person" not in compiled.groupindex:
        raise ValueError(f"the pattern {pattern!r} needs {{person}} or (?P<person>...) in it")
    return compiled


def by_pattern(paths: list[Path], pattern: str) -> Listing:
    """The files whose names start with a match; each named group becomes a column."""
    compiled, listing = compile_pattern(pattern), Listing()
    for path in paths:
        if match := compiled.match(path.name):
            listing.add(path, match.groupdict(""))
    return listing
