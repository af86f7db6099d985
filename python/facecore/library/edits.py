"""What a user says about a library's faces. Each runs within one write."""

import os
import unicodedata

import numpy as np

from facecore.library.catalogue import Catalogue
from facecore.library.store import Store


def name(store: Store, now: Catalogue, group: int, text: str | None) -> None:
    parts, text = now.parts_of(group), text and unicodedata.normalize("NFC", text)
    for part in parts:
        store.name(part, text)
    if text is not None:
        _keep_rejections(store, now, parts, now.people.get(text, []))


def join(store: Store, now: Catalogue, group: int, other: int) -> int:
    ours, theirs = now.parts_of(group), now.parts_of(other)
    names = {now.names[each] for each in (group, other) if each in now.names}
    if len(names) > 1:
        raise ValueError(f"groups {group} and {other} have different names; rename one instead")
    if names:
        name(store, now, other if group in now.names else group, text := names.pop())
        return min(*ours, *theirs, *now.people[text])
    _keep_rejections(
        store, now, *sorted([ours, theirs], key=lambda parts: np.isin(now.parts, parts).sum())
    )
    store.join([(group, part := store.new_part()), (other, part)])
    store.mark_joined([part])
    return part


def reject(store: Store, now: Catalogue, face: int) -> None:
    """It leaves its group for one of its own, which the next scan may join to another."""
    parts = now.parts_of(now.group_of(face))
    store.assign([(face, store.new_part())])
    store.reject((face, part) for part in parts)


def forget_person(store: Store, now: Catalogue, text: str) -> int:
    is_theirs = np.isin(now.parts, now.person(text))
    store.remove_faces(now.ids[is_theirs].tolist())
    for photo in set(now.photo_ids[is_theirs].tolist()):
        store.put_photo(now.photos[photo]._replace(has_forgotten=True), photo)
    store.mark_contents()
    return int(is_theirs.sum())


def forget_folder(store: Store, now: Catalogue, folder: str) -> int:
    below = [n for n, photo in now.photos.items() if is_below(photo.path, folder)]
    if not below:
        raise KeyError(f"the library has no photos in {folder}")
    store.remove_photos(below)
    store.forget_folder(folder, True)
    return int(np.isin(now.photo_ids, below).sum())


def is_below(path: str, folder: str) -> bool:
    return path.startswith(folder.rstrip(os.sep) + os.sep)


def _keep_rejections(store: Store, now: Catalogue, new: list[int], known: list[int]) -> None:
    """Parts that become one person shed the faces that were said not to be any of them.

    Only naming such a face by itself overrules that.
    """
    whole, theirs = [*new, *known], now.ids[np.isin(now.parts, new)].tolist()
    for face in {face for face, part in now.rejections if part in whole}:
        if [face] == theirs:
            store.unreject(face, whole)
            continue
        store.reject((face, part) for part in whole)
        if now.parts[now.place_of(face)] in whole:
            store.assign([(face, store.new_part())])
