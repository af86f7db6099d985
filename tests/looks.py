"""Looks that strangers can share, drawn on photos that are framed as LFW's are."""

import io

import facecore as fc
import numpy as np
from facecore.faces.finder import Finder
from PIL import Image, ImageDraw, ImageFilter


def drawn(image, colour, *ellipses, boxes=()):
    image = image.copy()
    pen = ImageDraw.Draw(image)
    for ellipse in ellipses:
        pen.ellipse(ellipse, colour)
    for box in boxes:
        pen.rectangle(box, colour)
    return image


def textured(image, texture, *ellipses, boxes=()):
    mask = drawn(Image.new("L", image.size), 255, *ellipses, boxes=boxes)
    fill = Image.fromarray(texture.clip(0, 255).astype(np.uint8)).convert("RGB")
    return Image.composite(fill, image, mask.filter(ImageFilter.GaussianBlur(1)))


def compressed(image, quality):
    image.save(file := io.BytesIO(), "JPEG", quality=quality)
    return Image.open(file).convert("RGB")


def side_lit(image):
    gain = np.interp(np.arange(250), [110, 140], [1.2, 0.08])[:, None]
    return Image.fromarray((np.asarray(image) * gain).clip(0, 255).astype(np.uint8))


def grainy(image):
    pixels = np.asarray(image) / 4
    noise = np.random.default_rng(int(pixels.sum())).normal(0, 10, (250, 250, 1))
    return Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8))


def bearded(image):
    # Every beard has its own hairs.
    hairs = np.random.default_rng(int(np.asarray(image).sum())).normal(45, 22, (125, 250))
    return textured(image, hairs.repeat(2, 0), (88, 143, 162, 200))


def in_a_scarf(image):
    sag = np.random.default_rng(int(np.asarray(image).sum())).uniform(-0.004, 0.004)
    y, x = np.mgrid[:250, :250]
    folds = 110 + 35 * np.sin((y + sag * (x - 125) ** 2) / 2.2)
    return textured(image, folds, boxes=[(60, 146, 190, 230)])


def in_sunglasses(colour):
    return lambda image: drawn(image, colour, (88, 100, 122, 126), (128, 100, 162, 126))


def tinted(image):
    lenses = (86, 101, 122, 129), (128, 101, 164, 129)
    return Image.blend(image, drawn(image, (15, 15, 20), *lenses, boxes=[(80, 106, 170, 109)]), 0.8)


def in_shiny_sunglasses(image):
    """One pair for everybody, with a frame and the same window reflected in each lens."""
    y, x = np.mgrid[:250, :250]
    glints = sum(160 * np.exp(-((x - at) ** 2 + (y - 110) ** 2) / 8) for at in (98, 140))
    lenses = (85, 101, 122, 131), (128, 101, 165, 131)
    image = drawn(image, (12, 12, 12), *lenses, boxes=[(78, 103, 172, 108)])
    return textured(image, 25 + (y - 104) + glints, (88, 104, 119, 128), (131, 104, 162, 128))


LOOKS = {
    "blurred": lambda image: image.filter(ImageFilter.GaussianBlur(2.5)),
    "small": lambda image: image.resize((62, 62), Image.LANCZOS),
    "over-exposed": lambda image: image.point(lambda value: min(3 * value, 255)),
    "masked": lambda image: drawn(image, (215, 225, 235), (85, 128, 165, 190)),
    "black mask": lambda image: drawn(image, (20, 20, 25), boxes=[(85, 132, 165, 190)]),
    "side light": side_lit,
    "heavy JPEG": lambda image: compressed(image, 5),
    "grainy": grainy,
    "beard": bearded,
    "scarf": in_a_scarf,
    "cap": lambda image: drawn(image, (30, 40, 90), (65, 30, 185, 102)),
    "cut off": lambda image: image.crop((92, 88, 250, 250)),
    "black sunglasses": in_sunglasses(0),
    "grey sunglasses": in_sunglasses((70, 70, 70)),
    "tinted sunglasses": tinted,
    "shiny sunglasses": in_shiny_sunglasses,
}


def some_photos(lfw, count):
    people = lfw.by_person()
    return [lfw.paths[images[0]] for images in people[:: len(people) // count][:count]]


def with_look(look, paths):
    """The faces that are found in some of LFW's photos, each given a look."""
    found = {path.stem: Finder().find(LOOKS[look](Image.open(path))).faces for path in paths}
    faces = {name: faces[0] for name, faces in found.items() if faces}
    crops, portraits = zip(*((face.crop, face.wide) for face in faces.values()), strict=True)
    return fc.datasets.Faces(crops, list(faces), portraits=np.array(portraits), detected=True)
