"""Face regions in an XMP packet, as the Metadata Working Group defines them."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple
from xml.dom import XMLNS_NAMESPACE, minidom
from xml.parsers.expat import ExpatError

_SPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "mwg-rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "stArea": "http://ns.adobe.com/xmp/sType/Area#",
    "stDim": "http://ns.adobe.com/xap/1.0/sType/Dimensions#",
}
#: The description of each region that is ours to change.
MARK = "Named by facecore"
EMPTY = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="{_SPACES["rdf"]}"/></x:xmpmeta>""".encode()
_STRUCT = {"rdf:parseType": "Resource"}
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


class Region(NamedTuple):
    """A face's centre and size, as shares of the picture's width and height."""

    name: str
    x: float
    y: float
    w: float
    h: float


def with_regions(packet: bytes, regions: Sequence[Region], size: tuple[int, int]) -> bytes | None:
    """The packet with these as our only regions and all else kept, or None if nothing is left."""
    try:
        document = minidom.parseString(packet)
    except (ExpatError, LookupError) as error:
        raise ValueError(f"it is not XML ({error})") from None
    if (root := _first(document, "rdf:RDF")) is None:
        raise ValueError("it is not XMP")
    listed = _first(root, "mwg-rs:RegionList")
    bag = listed and next(iter(_elements(listed)), None)
    ours = [item for item in (_elements(bag) if bag else []) if _field(item, "Description") == MARK]
    for item in ours:
        item.parentNode.removeChild(item)
    if regions:
        bag = bag or _add(listed or _new_list(root, size), "rdf:Bag")
        for region in regions:
            _add_region(bag, region)
    elif ours and not _elements(bag):
        _prune(_first(root, "mwg-rs:Regions") or listed)
    return _written(document) if _elements(root) else None


def _written(document: Any) -> bytes:
    """minidom writes an attribute's line breaks as they are, and readers take those for spaces."""
    for element in document.getElementsByTagName("*"):
        for attribute in element.attributes.values():
            attribute.value = re.sub("[\t\n\r]", lambda m: f"\0#{ord(m[0])};", attribute.value)
    return bytes(document.toxml("utf-8").replace(b"\0", b"&"))


def _new_list(root: Any, size: tuple[int, int]) -> Any:
    if (holder := _first(root, "mwg-rs:Regions")) is not None:
        return _add(_first(holder, "rdf:Description") or holder, "mwg-rs:RegionList")
    # All of a packet's descriptions must be about the same thing.
    other = _first(root, "rdf:Description")
    about = other.getAttributeNS(_SPACES["rdf"], "about") if other else ""
    holder = _add(_add(root, "rdf:Description", {"rdf:about": about}), "mwg-rs:Regions", _STRUCT)
    sides = {"stDim:w": str(size[0]), "stDim:h": str(size[1]), "stDim:unit": "pixel"}
    _add(holder, "mwg-rs:AppliedToDimensions", sides)
    return _add(holder, "mwg-rs:RegionList")


def _add_region(bag: Any, region: Region) -> None:
    item = _add(bag, "rdf:li", _STRUCT)
    name = _NOT_XML.sub("\ufffd", region.name)
    for tag, text in ("Name", name), ("Type", "Face"), ("Description", MARK):
        _add(item, f"mwg-rs:{tag}").appendChild(bag.ownerDocument.createTextNode(text))
    area = {f"stArea:{key}": f"{getattr(region, key):.6f}" for key in "xywh"}
    _add(item, "mwg-rs:Area", area | {"stArea:unit": "normalized"})


def _add(parent: Any, tag: str, attributes: dict[str, str] | None = None) -> Any:
    """A new child, which declares each prefix that does not mean the same around it."""
    element = parent.appendChild(parent.ownerDocument.createElementNS(_split(tag)[0], tag))
    for name in [tag, *(attributes or {})]:
        prefix, above = name.partition(":")[0], element
        while above.nodeType == above.ELEMENT_NODE and not above.hasAttribute(f"xmlns:{prefix}"):
            above = above.parentNode
        if (
            above is parent.ownerDocument
            or above.getAttribute(f"xmlns:{prefix}") != _SPACES[prefix]
        ):
            element.setAttributeNS(XMLNS_NAMESPACE, f"xmlns:{prefix}", _SPACES[prefix])
    for name, value in (attributes or {}).items():
        element.setAttributeNS(_split(name)[0], name, value)
    return element


def _prune(regions: Any) -> None:
    """Take out a list of regions that is empty, and its description if that says nothing else."""
    (description := regions.parentNode).removeChild(regions)
    names = description.attributes.keys()
    if not _elements(description) and all(re.match(r"xmlns|\w+:about$", name) for name in names):
        description.parentNode.removeChild(description)


def _field(item: Any, name: str) -> str | None:
    """XMP writes a field as an element or as an attribute, and other tools change which."""
    if (element := _first(item, f"mwg-rs:{name}")) is not None:
        return "".join(getattr(node, "data", "") for node in element.childNodes)
    values = (each.getAttributeNS(_SPACES["mwg-rs"], name) for each in [item, *_elements(item)])
    return next(filter(None, values), None)


def _first(parent: Any, tag: str) -> Any:
    return next(iter(parent.getElementsByTagNameNS(*_split(tag))), None)


def _elements(parent: Any) -> list[Any]:
    return [node for node in parent.childNodes if node.nodeType == node.ELEMENT_NODE]


def _split(tag: str) -> tuple[str, str]:
    prefix, _, name = tag.partition(":")
    return _SPACES[prefix], name
