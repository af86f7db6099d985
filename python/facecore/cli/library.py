"""Commands for a photo library."""

import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from facecore.cli import common
from facecore.cli.common import PATH

if TYPE_CHECKING:
    from facecore.library import Library

_library = click.argument("path", metavar="LIBRARY", type=PATH)


def _open(path: Path, create: bool = False) -> "Library":
    from facecore.library import Library

    return Library(path, create=create)


@click.group()
def library() -> None:
    """Group unnamed photos by person, name the groups, and find anybody."""


@library.command()
@_library
@click.argument("folders", type=PATH, nargs=-1, required=True)
@click.option("--scheduler", metavar="ADDRESS", help="Send the photos to a Dask cluster.")
def scan(path: Path, folders: list[Path], scheduler: str | None) -> int:
    """Find the faces in what is new below FOLDERS. Exits with 1 if something is unreadable."""
    if not path.exists() and (lost := [folder for folder in folders if not folder.is_dir()]):
        raise FileNotFoundError(f"there is no folder {lost[0]}")
    with _open(path, create=True) as faces:
        done = faces.scan(*folders, scheduler=scheduler, progress=common.has_terminal())
        for problem in done.unreadable:
            common.complain(problem, "warning")
        for folder in done.missing:
            common.complain(
                f"{folder} is missing or empty; its faces stay until forgotten", "warning"
            )
        common.say(
            f"Read {done.read} photos with {done.faces} faces; {done.moved} moved, {done.removed} "
            f"removed, {done.unchanged} unchanged. {path} has {len(faces)} faces."
        )
    return common.NO_MATCH if done.unreadable else 0


@library.command()
@_library
@click.option("--min-size", default=1, help="Leave out groups with fewer faces.")
@click.option("--sheets", type=PATH, metavar="FOLDER", help="Write a contact sheet of each here.")
@common.formats()
def groups(path: Path, min_size: int, sheets: Path | None, form: str) -> None:
    """List the groups, largest first."""
    from facecore._util.files import save_new_jpeg

    with _open(path) as faces:
        found = [group for group in faces.groups() if group.size >= min_size]
        for group in found if sheets else ():
            save_new_jpeg(faces.contact_sheet(group.id), Path(sheets or ""), f"group-{group.id}")
        rows: list[list[Any]] = [[g.id, g.name, g.size, str(g.faces[0].path)] for g in found]
    common.show_rows(["id", "name", "size", "example"], rows, form)


@library.command()
@_library
@click.argument("group", type=int)
@click.argument("name", required=False)
@click.option("--clear", is_flag=True, help="Take the group's name back.")
def name(path: Path, group: int, name: str | None, clear: bool) -> None:
    """Name a group. Groups with one name are one person."""
    if (name is None) != clear:
        raise ValueError("give either a name or --clear")
    with _open(path) as faces:
        faces.name(group, name)
    common.say(f"Group {group} has no name." if clear else f"Group {group} is {name}.")


@library.command()
@_library
@click.argument("group", type=int)
@click.argument("other", type=int)
def join(path: Path, group: int, other: int) -> None:
    """Say that two groups are one person."""
    with _open(path) as faces:
        common.say(f"They are now group {faces.join(group, other)}.")


@library.command()
@_library
@click.argument("faces", type=int, nargs=-1, required=True)
def reject(path: Path, faces: list[int]) -> None:
    """Say that some faces are not their group's person, for good."""
    with _open(path) as opened:
        for face in faces:
            opened.reject(face)
            common.say(f"Face {face} has left its group.")


@library.command()
@_library
@click.argument("name", required=False)
@click.option("--folder", type=PATH, help="Erase the faces of this folder's photos.")
def forget(path: Path, name: str | None, folder: Path | None) -> None:
    """Erase a person or a folder from the library. The photos are left as they are."""
    with _open(path) as faces:
        count = faces.forget(name, folder=folder)
    common.say(f"Erased {count} faces." + " If you keep sidecars, write them again." * bool(name))


@library.command()
@_library
@click.argument("name", required=False)
@click.option("--like", type=PATH, metavar="PHOTO", help="Find the person in this photo.")
@click.option("--group", type=int, help="List this group's faces.")
@click.option("--null", is_flag=True, help="End each of --paths with a zero byte, for xargs -0.")
@common.formats("paths")
def find(
    path: Path, name: str | None, like: Path | None, group: int | None, null: bool, form: str
) -> int:
    """List somebody's faces, best first. Exits with 1 if there are none."""
    if [name, like, group].count(None) != 2:
        raise ValueError("give one of a name, --like PHOTO and --group ID")
    with _open(path) as faces:
        found = (
            faces.find_like(like) if like else faces.find(name) if name else faces.faces(group or 0)
        )
    if form == "paths" or null:
        _print_paths(list(dict.fromkeys(face.path for face in found)), null)
    else:
        rows = [face.to_dict() for face in found]
        for row in rows if form != "json" else ():
            row["box"] = " ".join(map(str, row["box"]))
        columns = ["id", "score", "group", "name", "box", "path"]
        common.show_rows(columns, ([row[key] for key in columns] for row in rows), form)
    return 0 if found else common.NO_MATCH


def _print_paths(paths: list[Path], null: bool) -> None:
    """Programs get a path's own bytes, unless a line break in it would make two paths of it."""
    for path in paths:
        if sys.stdout.isatty() or (not null and "\n" in str(path)):
            common.say(str(path))
        else:
            sys.stdout.flush()
            sys.stdout.buffer.write(os.fsencode(path) + (b"\0" if null else b"\n"))


@library.command()
@_library
def sidecars(path: Path) -> int:
    """Write the names as face regions in photo.jpg.xmp. Exits with 1 if one cannot be written."""
    with _open(path) as faces:
        done = faces.write_sidecars(progress=common.has_terminal())
    for problem in done.failed:
        common.complain(problem, "warning")
    common.say(f"Updated {done.written} sidecars.")
    return common.NO_MATCH if done.failed else 0


COMMANDS = (library,)
