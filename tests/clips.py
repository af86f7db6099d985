"""Video composed from still photos of faces, which move over a backdrop in noise."""

import av
import cv2
import numpy as np

SIZE = 640, 480


def head(path, width=150):
    """A head and shoulders from one of IMM's or LFW's photos."""
    image = cv2.imread(str(path))
    image = image[:, 120:520] if image.shape[1] == 640 else image[25:225, 45:205]
    return cv2.resize(image, (width, width * 6 // 5), interpolation=cv2.INTER_AREA)


def walk(picture, first, last, start, end=None):
    """A picture that goes from one place to another, between two frames' numbers."""
    return picture, first, last, np.array(start), np.array(end or start)


def compose(walks, count, seed=0):
    """BGR frames, each with its own noise and JPEG compression. Later walks pass in front."""
    random = np.random.default_rng(seed)
    backdrop = cv2.resize(random.uniform(60, 160, (6, 8, 3)), SIZE).astype(np.float32)
    noise = random.normal(0, 4, (SIZE[1] + 32, SIZE[0], 3)).astype(np.float32)
    for number in range(count):
        frame = backdrop.copy()
        for picture, first, last, start, end in walks:
            if first <= number <= last:
                x, y = start + (end - start) * (number - first) / max(last - first, 1)
                sway = cv2.getRotationMatrix2D((75, 90), 4 * np.sin(number / 9 + start[0]), 1)
                sway[:, 2] += x, y
                cv2.warpAffine(
                    picture.astype(np.float32), sway, SIZE, frame, borderMode=cv2.BORDER_TRANSPARENT
                )
        frame += noise[random.integers(32) :][: SIZE[1]]
        data = cv2.imencode(
            ".jpg", frame.clip(0, 255).astype(np.uint8), [cv2.IMWRITE_JPEG_QUALITY, 70]
        )[1]
        yield cv2.imdecode(data, cv2.IMREAD_COLOR)


def save(frames, path, fps=30, times=None, **options):
    """BGR frames as H.264, at their ``times`` in frames if those are given."""
    with av.open(str(path), "w", options=options) as container:
        stream = container.add_stream("libx264", fps, {"preset": "veryfast"})
        for number, pixels in enumerate(frames):
            if not number:
                stream.codec_context.height, stream.codec_context.width = pixels.shape[:2]
            frame = av.VideoFrame.from_ndarray(pixels, "bgr24")
            frame.pts = number if times is None else times[number]
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path
