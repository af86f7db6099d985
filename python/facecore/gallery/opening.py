"""Squaring the options that a gallery is opened with against what its file holds."""

from collections.abc import Iterator

from facecore._util.files import PathLike
from facecore.gallery.roster import Roster
from facecore.gallery.session import Session
from facecore.gallery.store import Settings, Store
from facecore.matching.methods import Method
from facecore.networks.choice import choose, is_same
from facecore.networks.network import Network


def agree(
    session: Session, method: str | None, cropped: bool | None, network: PathLike | None
) -> None:
    """An empty gallery becomes what is asked for. Any other must be that already."""

    def change(store: Store, roster: Roster) -> None:
        old = roster.settings
        if len(roster.index):
            raise ValueError(f"{session.path} {_disagreement(old, method, cropped, given)}")
        is_cropped = old.cropped if cropped is None else bool(cropped)
        new = Settings(is_cropped, false_accept_rate=old.false_accept_rate, awaited=old.awaited)
        store.write_settings(new.using(Method.asked(method, network, is_cropped)))

    given = None if network is None or method == "elastic" else choose(network)
    session.use(given)
    if _disagreement(session.roster().settings, method, cropped, given):
        session.write(change)


def _disagreement(
    old: Settings, method: str | None, cropped: bool | None, given: Network | None
) -> str | None:
    if cropped not in (None, old.cropped):
        kind = "face crops" if old.cropped else "whole photos"
        return f"was enrolled from {kind}, so cropped cannot be {cropped}"
    if method not in (None, old.method):
        remedy = "run `facecore upgrade`" if method == "hybrid" else "enrol into a new gallery"
        return f"uses the {old.method} method; for {method}, {remedy}"
    stored = old.matching.network
    if given and stored and not is_same(stored, given):
        return (
            f"was enrolled with another network ({stored.name}, {stored.sha256[:12]}), and the two "
            "cannot be mixed; to move it, run `facecore upgrade` with --network"
        )
    return None


def notices(session: Session, network: PathLike | None) -> Iterator[str]:
    """What the gallery's owner should do about it."""
    settings = session.roster().settings
    if settings.needs_calibration:
        yield "was calibrated before scores changed; calibrate it again"
    if settings.needs_upgrade and network is None:
        yield (
            "uses dlib's network, which names fewer people and more look-alikes than today's; "
            "back it up and run `facecore upgrade`"
        )
