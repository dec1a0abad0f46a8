"""A picture that is too large to be taken for an icon."""

import io

from PIL import Image, ImageDraw


def picture():
    image = Image.linear_gradient("L").resize((320, 240)).convert("RGB")
    ImageDraw.Draw(image).ellipse((80, 40, 240, 200), fill="teal")
    file = io.BytesIO()
    image.save(file, "PNG")
    file.seek(0)
    return file
