"""Who is in which file, from folders and file names."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from facecore.images import folders
from facecore.images.decoding import could_be_image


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
    files = {person: list(folders.files_under(person)) for person in people}
    _refuse_groups(files)
    for person, paths in files.items():
        if not paths:
            listing.notes.append(f"left out {person.name}, whose folder is empty")
        elif not any(map(could_be_image, paths)):
            listing.notes.append(f"left out {person.name}, whose files are in no known format")
        for path in paths:
            listing.add(path, {"person": person.name})
    if stray := [path.name for path in loose if path.suffix.lower() in folders.SUFFIXES]:
        listing.notes.append(f"left out {len(stray)} in no person's folder, such as {stray[0]}")
    return listing


def _refuse_groups(files: dict[Path, list[Path]]) -> None:
    """Refuse `staff/Ada` beside `staff/Bob`, which nothing tells from `Ada/home` and `Ada/work`."""
    for person, paths in files.items():
        homes = dict.fromkeys(path.parent for path in paths if folders.is_named_image(path))
        albums = [home.name for home in homes if home != person and not folders.is_dated(home)]
        if len(set(albums)) > 1:
            raise ValueError(
                f"{person} could be one person, or a group with {' and '.join(albums[:2])} in it; "
                "give the folder that holds the people's folders, or a table of names and photos"
            )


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
