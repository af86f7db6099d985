"""The gallery as its users see it. The work is in the modules beside this one."""

import warnings
from collections.abc import Callable, Generator
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar, Unpack

import numpy as np
from PIL import Image

from facecore._util.arrays import Array
from facecore._util.checks import check_choice, check_count, check_path
from facecore._util.files import PathLike
from facecore.faces.face import Face
from facecore.faces.finder import EVERY, AnyPhoto, Finder
from facecore.faces.quality import EYES_HIDDEN
from facecore.gallery import (
    attendance,
    calibration,
    clips,
    drawing,
    enrolment,
    merging,
    opening,
    recognition,
    upgrading,
    upkeep,
    watching,
)
from facecore.gallery.formats import GALLERY
from facecore.gallery.pictures import crops_of
from facecore.gallery.results import (
    Attendance,
    Calibration,
    Enrolment,
    Event,
    Finding,
    Match,
    PhotoRecord,
    Sighting,
    Upgrade,
)
from facecore.gallery.session import Session
from facecore.gallery.store import Settings
from facecore.gallery.watching import Options
from facecore.images.people import Photos, check_name, named_photos
from facecore.matching.decision import check_rate
from facecore.matching.explanation import Explanation
from facecore.matching.methods import MATCHERS, Method
from facecore.matching.pairs import Verification
from facecore.networks.choice import choose
from facecore.storage import backups
from facecore.storage.transactions import File
from facecore.video.sources import Source

_REMEDIES = {
    enrolment.SEVERAL_FACES: "; pick one with find_faces",
    EYES_HIDDEN: "; strangers in dark glasses would match it, so retake it without",
}

Report = TypeVar("Report", Attendance, Calibration, Enrolment, Upgrade)


def _warned(report: Report) -> Report:
    for message in report.warnings:
        warnings.warn(message, stacklevel=3)
    return report


class Gallery:
    """People enrolled from photos, kept in one file. Threads and processes may share it.

    A photo is a path, encoded bytes, a binary file, a PIL image, an array or a found ``Face``.
    Every change is on disk when its call returns. A name that is not enrolled is a ``KeyError``.

    Parameters
    ----------
    path : str or path
        The gallery's file.
    method : {"hybrid", "elastic"}, optional
        The gallery remembers it. A new one is hybrid for whole photos and elastic for crops.
    cropped : bool, optional
        Whether pictures are face crops already. The gallery remembers it; a new one expects
        whole photos.
    false_accept_rate : float, optional
        The share of strangers, from 1e-9 to 0.5, that may get a name, for this object only. By
        default the gallery's own, which starts at 0.01.
    bgr : bool
        Whether colour arrays are in OpenCV's order.
    create : bool
        Whether to make the file if there is none.
    detector : path, optional
        YuNet's ONNX file, instead of the one that is found or downloaded.
    network : {"sface", "dlib"} or path, optional
        The gallery remembers it, and refuses any other. A path is dlib's file or your own ONNX
        network, whose input is described as in ``"model.onnx:bgr:mean=0:std=255"``.
    """

    def __init__(
        self,
        path: PathLike,
        *,
        method: str | None = None,
        cropped: bool | None = None,
        false_accept_rate: float | None = None,
        bgr: bool = False,
        create: bool = True,
        detector: PathLike | None = None,
        network: PathLike | None = None,
    ) -> None:
        self.path = check_path("path", path).resolve()
        rate = None if false_accept_rate is None else check_rate(false_accept_rate)
        check_choice("method", method, [*MATCHERS, None])
        self._network, self._session = network, Session(self.path, Finder(detector, bgr), rate)
        if create and not self.path.exists():
            settings = Settings(bool(cropped)).using(Method.asked(method, network, bool(cropped)))
            self._session.file.create(lambda store: store.write_settings(settings))
        self._session.file.require()
        opening.agree(self._session, method, cropped, network)
        for message in opening.notices(self._session, network):
            warnings.warn(f"{path} {message}", stacklevel=2)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Callable[..., Self], tuple[Path]]:
        finder = self._session.finder
        options: dict[str, Any] = {
            "false_accept_rate": self._session.own_rate,
            "bgr": finder.bgr,
            "detector": finder.detector_file,
            "network": self._network,
        }
        return partial(type(self), create=False, **options), (self.path,)

    def __len__(self) -> int:
        return len(self._session.roster().index.columns)

    def __contains__(self, name: object) -> bool:
        return self._session.roster().spelling(name) is not None

    def close(self) -> None:
        """Let go of the people held in memory."""
        self._session.close()

    @property
    def names(self) -> list[str]:
        """Everybody enrolled, sorted."""
        return sorted(self._session.roster().index.columns)

    @property
    def awaited(self) -> list[str]:
        """The names that have no photo yet, sorted."""
        return list(self._session.roster().settings.awaited)

    @property
    def counts(self) -> dict[str, int]:
        """How many photos each person has."""
        index = self._session.roster().index
        counts = np.bincount(index.owners).tolist()
        return {name: counts[index.columns[name]] for name in sorted(index.columns)}

    @property
    def method(self) -> str:
        """``"hybrid"`` or ``"elastic"``."""
        return self._session.roster().settings.method

    @property
    def network(self) -> str | None:
        """``"sface"``, ``"dlib"``, your own file with its options, or None if it is elastic."""
        network = self._session.roster().index.method.network
        return network.name if network else None

    @property
    def cropped(self) -> bool:
        """Whether pictures are taken to be face crops."""
        return self._session.roster().settings.cropped

    @property
    def false_accept_rate(self) -> float:
        """The share of strangers that may get a name."""
        return self._session.rate(self._session.roster())

    def set_false_accept_rate(self, rate: float) -> None:
        """Store a new ``rate``, a share from 1e-9 to 0.5, in the gallery."""
        rate = check_rate(rate)
        self._session.write(lambda store, _: store.configure(false_accept_rate=rate))
        self._session.own_rate = None

    def prepare(self) -> None:
        """Load the models now, if any are needed, rather than at the first photo."""
        self._session.roster().index.prepare(self._session.finder, self.cropped)

    def enroll(self, name: str, photo: AnyPhoto) -> Enrolment:
        """Add a photo of one person, new or known.

        Raises ValueError if the photo is no good. Warns if it had better be retaken, if it has
        bystanders, or if it matches somebody else.
        """
        (result,) = self.enroll_all([(name, photo)])
        if result.is_failure:
            remedy = _REMEDIES.get(str(result.skipped), "")
            raise ValueError(f"{result.source} was not enrolled: {result.skipped}{remedy}")
        return _warned(result)

    def enroll_all(
        self,
        photos: Photos,
        *,
        compare: bool = True,
        progress: bool = False,
        encoding: str | None = None,
    ) -> list[Enrolment]:
        """Enrol many photos, and report on each; a bad one does not stop the rest.

        Parameters
        ----------
        photos : path, or iterable of paths and (name, photo) pairs
            A photo's file is named after its person. A folder holds such files, or one folder
            per person. A CSV or .xlsx roster has ``name`` and ``photo`` columns.
        compare : bool
            Look for somebody else that each photo matches, and check the names that came from
            folders, files and rosters. It takes one search per photo. False insists on the names.
        progress : bool
            Show a progress bar.
        encoding : str, optional
            The encoding of a CSV roster that is not UTF-8, such as ``"cp1252"``.
        """
        return enrolment.enroll(self._session, named_photos(photos, encoding), compare, progress)

    def enroll_video(self, name: str, clip: Source) -> list[Enrolment]:
        """Add a few sharp, different frames of a clip, which is anything that ``watch`` takes.

        Raises ValueError if it shows nobody, or more than one person.
        """
        name = check_name(name)
        return self.enroll_all([(name, face) for face in clips.choose_faces(self._session, clip)])

    def find_faces(self, photo: AnyPhoto, *, live: bool = False) -> list[Face]:
        """The faces that ``identify_all`` would see. With ``live`` they can be judged later."""
        return self._session.finder.find(photo, EVERY, self.cropped, live).faces

    def identify(self, photo: AnyPhoto, top: int = 5, *, live: bool | float = False) -> Match:
        """Who the largest face in a photo is, with the ``top`` most alike people.

        The search stops at the smallest copy of the photo that shows a face. With ``live``, only a
        face that is judged to be live gets a name; a number sets the threshold, which is 0.5.
        """
        return recognition.identify(self._session, photo, check_count("top", top), False, live)[0]

    def identify_all(
        self, photo: AnyPhoto, top: int = 5, *, live: bool | float = False
    ) -> list[Match]:
        """A match for every face of 16 pixels or more in a photo, largest first."""
        matches = recognition.identify(self._session, photo, check_count("top", top), True, live)
        return [match for match in matches if not match.problem]

    def verify(self, name: str, photo: AnyPhoto, *, live: bool | float = False) -> Verification:
        """Whether ``identify`` would give this name to the largest face in a photo."""
        return recognition.verify(self._session, name, photo, live)

    def explain(self, name: str, photo: AnyPhoto) -> Explanation:
        """How the largest face in a photo fits a person, and what each cue made of it."""
        return recognition.explain_match(self._session, name, photo)

    def watch(self, source: Source, **options: Unpack[Options]) -> Generator[Sighting, None, None]:
        """Yield one sighting for each appearance of a face in a video, once it has ended.

        An appearance ends after one second unseen. After Ctrl-C or an error, those still open
        are yielded before it is raised.

        Parameters
        ----------
        source : path, address, int, binary file or iterable of photos
            A video file or a pipe; an RTSP or HTTP address; a camera's number; or frames. Only
            cameras and endless streams drop frames, so as not to lag.
        **options
            ``fps`` is the frames per second of an iterable, 30 by default. ``annotate`` is a new
            video file to write, with a box and a name on each face. ``live`` is as for
            ``identify``. ``min_size`` and ``min_duration`` leave out faces that are narrower than
            so many pixels, or stay for fewer seconds.
        """
        recognition.warn_if_useless(self._session, self._session.roster(), 3)
        return watching.sightings(watching.events(self._session, source, **options))

    def events(self, source: Source, **options: Unpack[Options]) -> Generator[Event, None, None]:
        """Yield who arrives, is named and leaves, as it happens. It takes what ``watch`` does."""
        recognition.warn_if_useless(self._session, self._session.roster(), 3)
        return watching.events(self._session, source, **options)

    def attendance(
        self,
        *sources: AnyPhoto,
        live: bool | float = False,
        min_size: float = 0,
        min_duration: float = 0,
    ) -> Attendance:
        """Who is in some group photos, video files and folders of them.

        The options are as for ``watch``. It warns of a source that cannot be read, and goes on.
        """
        options = Options(live=live, min_size=min_size, min_duration=min_duration)
        return _warned(attendance.take(self._session, sources, options))

    def calibrate(
        self,
        photos: Photos = (),
        false_accept_rate: float | None = None,
        *,
        encoding: str | None = None,
    ) -> Calibration:
        """Fit the threshold to your own faces and camera, and store it.

        Each enrolled face and each of ``photos`` is tried as a stranger, with its own person
        left out.

        Parameters
        ----------
        photos : path, or iterable of paths and (name, photo) pairs
            As for ``enroll_all``, of people enrolled or not. Photos with no names are strangers'.
        false_accept_rate : float, optional
            The share of strangers to aim at and to store; by default the present one.
        encoding : str, optional
            As for ``enroll_all``.
        """
        rate = self.false_accept_rate if false_accept_rate is None else false_accept_rate
        pairs = named_photos(photos, encoding, unnamed=True)
        return _warned(calibration.calibrate(self._session, pairs, check_rate(rate)))

    def upgrade(self, network: PathLike | None = None, *, progress: bool = False) -> Upgrade:
        """Move to the hybrid method on another ``network``, by default SFace. Back up first.

        It works from the stored pictures, in one transaction, and keeps names, ids, records, the
        rate and any tightening. ``progress`` shows a bar. It warns of photos to enrol again.
        """
        method = Method("hybrid", choose(network))
        found, self._network = upgrading.upgrade(self._session, method, progress), None
        return _warned(found)

    def photos(
        self, name: str | None = None, *, start: int = 0, stop: int | None = None
    ) -> list[PhotoRecord]:
        """The records of a person's photos or of everybody's, oldest first, as a slice."""
        return upkeep.records(self._session, name, slice(start, stop))

    def photo(self, photo_id: int) -> tuple[PhotoRecord, Image.Image]:
        """One photo's record, and the face that is stored for it."""
        return upkeep.photo(self._session, check_count("a photo's id", photo_id, 0, 2**62))

    def crops(self, name: str) -> Array:
        """The aligned grey faces that are stored for a person, ``(n, 96, 80)``, oldest first."""
        return crops_of(self._session.read(partial(self._session.faces_of, name=name)))

    def contact_sheet(self, name: str) -> Image.Image:
        """A person's stored faces on one picture, each above its id."""
        return drawing.contact_sheet(upkeep.pictures(self._session, name))

    def add_name(self, name: str) -> None:
        """Add somebody who has no photo yet. Until they have one, they are only in ``awaited``."""
        upkeep.add_name(self._session, check_name(name))

    def remove(self, name: str, *others: str) -> None:
        """Erase one or more people from the file. If a name is unknown, nobody is."""
        upkeep.remove(self._session, (name, *others))

    def remove_photo(self, photo_id: int, *others: int, keep_name: bool = False) -> None:
        """Erase one or more photos by their ids.

        A person goes with their last photo or, with ``keep_name``, becomes ``awaited``.
        """
        ids = {check_count("a photo's id", each) for each in (photo_id, *others)}
        upkeep.remove_photos(self._session, ids, keep_name)

    def rename(self, name: str, new_name: str, *, merge: bool = False) -> None:
        """Give a person a new name: one that is in use only with ``merge``, which joins them."""
        upkeep.rename(self._session, name, check_name(new_name), merge)

    def merge(self, other: "PathLike | Gallery", *, merge: bool = False) -> int:
        """Add the photos of another gallery of the same kind, and return how many were new.

        A name that is in both is refused unless ``merge`` says that it is one person. The stricter
        rate and calibration hold. Warns of a face that arrives under a second name.
        """
        path = other.path if isinstance(other, Gallery) else check_path("other", other).resolve()
        added, twins = merging.merge(self._session, path, merge)
        for theirs, ours in twins:
            warnings.warn(f"{theirs!r} and {ours!r} seem to be one person", stacklevel=2)
        return added

    def backup(self, path: PathLike, *, force: bool = False) -> None:
        """Write a checked copy to ``path``, even while others are writing to the gallery.

        A gallery there that has changes which this one lacks is replaced only with ``force``.
        """
        self._session.roster()
        backups.copy(self._session.file, check_path("path", path), force)

    @staticmethod
    def restore(backup: PathLike, path: PathLike) -> None:
        """Put a checked copy of ``backup`` at ``path``, even if that is open or damaged."""
        source = File(check_path("backup", backup).resolve(), GALLERY)
        backups.copy(source, check_path("path", path), force=True)

    def check(self, *, progress: bool = False) -> list[Finding]:
        """Likely mistakes: two names for one face, and a photo unlike the rest of its person's."""
        return upkeep.check(self._session, progress)
