"""Pictures as the model takes them."""

import base64
import io

from PIL import Image, UnidentifiedImageError

from bot.errors import LoopbotError
from bot.model.request import Block

FORMATS = ("PNG", "JPEG", "GIF", "WEBP")
LONGEST_SIDE = 1568
MOST_PIXELS = 50_000_000


def image_block(data: bytes) -> Block | None:
    """None if the data is no picture. It is drawn anew, since one that the API rejects would end the conversation."""
    try:
        image = Image.open(io.BytesIO(data), formats=FORMATS)
        if image.width * image.height > MOST_PIXELS:
            raise Image.DecompressionBombError
        image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
        flat = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA")).convert("RGB")
    except UnidentifiedImageError:
        return None
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        raise LoopbotError("The picture is damaged, or has more than 50 million pixels.") from None
    flat.save(drawn := io.BytesIO(), "JPEG", quality=85)
    source = {"type": "base64", "media_type": "image/jpeg", "data": base64.b64encode(drawn.getvalue()).decode()}
    return {"type": "image", "source": source}
