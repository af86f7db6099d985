"""Commands that look after a gallery."""

import warnings
from pathlib import Path
from typing import Any

import click

from facecore.cli import common, galleries
from facecore.cli.common import PATH
from facecore.cli.galleries import open_gallery


@click.command("list")
@galleries.gallery
@click.argument("name", required=False)
@click.option(
    "--sheet", type=PATH, metavar="IMAGE", help="Write NAME's faces to a new .png or .jpg."
)
@common.formats()
def list_(gallery: Path, name: str | None, sheet: Path | None, form: str) -> None:
    """List the people in a gallery, or one person's photos."""
    from facecore._util import files

    with open_gallery(gallery) as people:
        if name is None and sheet:
            raise ValueError("--sheet shows one person's faces, so it needs a name")
        if name is None:
            notes = [f"Waiting for a photo: {', '.join(people.awaited)}"] * bool(people.awaited)
            return common.show_rows(["name", "photos"], people.counts.items(), form, notes=notes)
        rows: list[list[Any]] = [
            [
                photo.id,
                photo.enrolled and photo.enrolled.isoformat(timespec="seconds"),
                photo.source,
            ]
            for photo in people.photos(name)
        ]
        if sheet:
            with files.replacing(
                files.check_output(sheet, "empty", lambda _: False), sheet.suffix
            ) as draft:
                people.contact_sheet(name).save(draft)
    return common.show_rows(["id", "enrolled", "source"], rows, form)


@click.command()
@galleries.gallery
@click.argument("names", nargs=-1)
@click.option(
    "--photo", "photos", type=int, metavar="ID", multiple=True, help="Erase only this photo."
)
@common.formats()
def remove(gallery: Path, names: list[str], photos: list[int], form: str) -> None:
    """Erase people, or single photos, from a gallery. If one is unknown, nothing is erased."""
    if bool(names) == bool(photos):
        raise ValueError("give either the names of people or --photo ID")
    with open_gallery(gallery) as people:
        if photos:
            people.remove_photo(*photos)
            return common.show_rows(["removed photo"], ([photo] for photo in photos), form)
        counts = {name: len(people.photos(name)) if name in people else 0 for name in names}
        people.remove(*names)
    return common.show_rows(["removed", "photos"], counts.items(), form)


@click.command()
@galleries.gallery
@click.argument("name")
@click.argument("new_name")
@click.option("--merge", is_flag=True, help="If NEW_NAME is enrolled too, make them one person.")
def rename(gallery: Path, name: str, new_name: str, merge: bool) -> None:
    """Give a person a new name."""
    with open_gallery(gallery) as people:
        people.rename(name, new_name, merge=merge)
    common.say(f"Renamed {name} to {new_name}.")


@click.command()
@galleries.gallery
@click.argument("other", type=PATH)
@click.option("--merge", is_flag=True, help="Take a name that is in both to be one person.")
def merge(gallery: Path, other: Path, merge: bool) -> None:
    """Add the people of the gallery OTHER, which is left as it is."""
    with open_gallery(gallery) as people:
        added = people.merge(other, merge=merge)
        common.say(f"Added {added} photos; {gallery} has {len(people)} people.")


@click.command()
@galleries.gallery
@click.argument("backup", type=PATH)
@click.option("--force", is_flag=True, help="Replace BACKUP even if it has changes of its own.")
def backup(gallery: Path, backup: Path, force: bool) -> None:
    """Write a checked copy of a gallery, even while others are writing to it."""
    with open_gallery(gallery) as people:
        people.backup(backup, force=force)
    common.say(f"Backed up {gallery} to {backup}.")


@click.command()
@click.argument("backup", type=PATH)
@galleries.gallery
def restore(backup: Path, gallery: Path) -> None:
    """Put a backup in the place of GALLERY, whose later changes are lost."""
    from facecore.gallery import Gallery

    Gallery.restore(backup, gallery)
    common.say(f"Restored {gallery} from {backup}.")


@click.command()
@galleries.gallery
@common.formats()
def check(gallery: Path, form: str) -> int:
    """List likely mistakes: two names for one face, and odd photos. Exits with 1 if any."""
    with open_gallery(gallery) as people:
        findings = people.check(progress=common.has_terminal())
    if findings or form != "text":
        rows: list[list[Any]] = [[f.kind, f.name, f.photo, f.other, f.score] for f in findings]
        common.show_rows(["finding", "name", "photo", "matches", "score"], rows, form)
    else:
        common.say(f"Found no likely mistakes in {gallery}.")
    return common.NO_MATCH if findings else 0


@click.command()
@galleries.gallery
@galleries.models
def upgrade(gallery: Path, network: str | None, detector: Path | None) -> None:
    """Move a gallery to today's network, or to --network, from the pictures that it holds.

    Back it up first: earlier releases cannot open the result, and scores will change.
    """
    with warnings.catch_warnings(action="ignore"):  # That it should be upgraded.
        people = open_gallery(gallery, detector=detector)
    with people:
        common.say(f"If you have no backup, press Ctrl-C and run: facecore backup {gallery} FILE")
        found = people.upgrade(network, progress=common.has_terminal())
        common.say(f"Moved {found.photos} photos of {len(people)} people to {people.network}.")


COMMANDS = (upgrade, list_, remove, rename, merge, backup, restore, check)
