"""Pictures to annotate, drawn here."""

from PIL import Image, ImageDraw

ORIENTATION = 0x0112
# Where each thing of `scene` is, as fractions, before any mirroring.
PLACES = {
    "house": (0.27, 0.53),
    "tree": (0.62, 0.36),
    "car": (0.66, 0.8),
    "sun": (0.88, 0.14),
    "kite": (0.42, 0.15),
    "bat": (0.1, 0.17),
}
_PAINTS = [
    ("#cfe8fb", "#f4d9a8", "#b5523b", "#d64545"),
    ("#fde3c8", "#fbfaf5", "#41607f", "#2f6fd0"),
    ("#dcdcf7", "#e9b8a0", "#55504c", "#eab308"),
]


def place_of(thing, number=0):
    x, y = PLACES[thing]
    return (1 - x if number % 2 else x), y


def scene(number=0):
    """A street, in other colours for each number and mirrored for odd ones."""
    sky, wall, roof, paint = _PAINTS[number % len(_PAINTS)]
    picture = Image.new("RGB", (2000, 1400), sky)
    pen = ImageDraw.Draw(picture)
    pen.ellipse((1640, 80, 1880, 320), "#ffd34d")
    for left, top in ((1150, 130), (1240, 85), (1330, 130)):
        pen.ellipse((left, top, left + 200, 240), "white")
    pen.ellipse((900, 660, 2600, 1500), "#a9d48f")
    pen.rectangle((0, 900, 2000, 1400), "#8cc478")
    pen.rectangle((0, 1090, 2000, 1320), "#6b7280")
    for left in range(40, 2000, 240):
        pen.rectangle((left, 1245, left + 120, 1258), "#f3f4f6")
    pen.rectangle((680, 400, 750, 560), "#8a6a58")
    pen.rectangle((260, 620, 820, 990), wall)
    pen.polygon([(200, 630), (540, 380), (880, 630)], roof)
    pen.rectangle((490, 810, 590, 990), "#7a4b2f")
    for left in (315, 655):
        pen.rectangle((left, 710, left + 110, 830), "#bfe3f7", "#ffffff", 10)
    pen.rectangle((1210, 640, 1275, 990), "#7a5230")
    for left, top, green in ((1020, 470, "#3f8f4f"), (1200, 470, "#3a8549"), (1105, 340, "#4a9d5a")):
        pen.ellipse((left, top, left + 270, top + 270), green)
    pen.rounded_rectangle((1190, 985, 1460, 1120), 60, paint)
    pen.rounded_rectangle((1080, 1075, 1570, 1180), 36, paint)
    for left in (1220, 1332):
        pen.rounded_rectangle((left, 1008, left + 98, 1075), 16, "#dff1fb")
    for left in (1140, 1410):
        pen.ellipse((left, 1130, left + 100, 1230), "#d1d5db", "#1f2937", 28)
    pen.line([(840, 330), (875, 390), (850, 440), (900, 490)], "#475569", 5)
    pen.polygon([(840, 110), (920, 195), (840, 335), (760, 195)], "#ef6c9b")
    pen.polygon([(840, 110), (920, 195), (760, 195)], "#8b5cf6")
    wing = [(0, -12), (12, -42), (22, -14), (70, -45), (135, 15), (85, 5), (62, 35), (35, 22), (0, 50)]
    pen.polygon([(200 + x, 235 + y) for x, y in wing + [(-x, y) for x, y in reversed(wing)]], "#3b3350")
    mirrored = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if number % 2 else picture
    return mirrored.resize((1000, 700), Image.Resampling.LANCZOS)


def save_scenes(folder, count):
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(count):
        scene(number).save(folder / f"street-{number}.png")
    return folder


def save_target(path, pixel, *, size=(90, 60), turned=False):
    """Black, with one white pixel as it is displayed. `turned` stores it on its side, with EXIF to say so."""
    picture, exif = Image.new("RGB", size), Image.Exif()
    picture.putpixel(pixel, (255, 255, 255))
    if turned:
        picture, exif[ORIENTATION] = picture.transpose(Image.Transpose.ROTATE_90), 6
    path.parent.mkdir(parents=True, exist_ok=True)
    picture.save(path, quality=100, exif=exif)
