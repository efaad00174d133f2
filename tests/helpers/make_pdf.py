"""Write small PDFs with a text layer, for any test that needs one."""

import zlib


def text(line, x, y, size=12, turn="1 0 0 1"):
    """Drawing commands for a line in Helvetica, starting x and y points from the bottom left corner."""
    escaped = line.replace("\\", "\\\\").replace("(", "\\(").replace(")", "\\)")
    return f"BT /F {size} Tf {turn} {x} {y} Tm ({escaped}) Tj ET\n"


class Script:
    """A font for any script. Its glyphs are equally wide and look like Latin letters, but name the given ones."""

    SHAPES = "ABDEGHKMNOQRSUVWXZabdeghkmnopqsuvwxz0234689CFJLPTYcfrty57"

    def __init__(self, glyphs, width=600):
        self.codes = dict(zip(dict.fromkeys(glyphs), self.SHAPES, strict=False)) | {" ": " "}
        self.width = width

    def text(self, glyphs, x, y, size=12):
        """Drawing commands for the glyphs as they are displayed, from the left."""
        return text("".join(self.codes[glyph] for glyph in glyphs), x, y, size).replace("/F", "/S")

    @property
    def options(self):
        """What `write_pdf` needs to use the font."""
        pairs = "".join(f"<{ord(code):02x}><{name.encode('utf-16-be').hex()}>\n" for name, code in self.codes.items())
        names = f"1 begincodespacerange <00><ff> endcodespacerange {len(self.codes)} beginbfchar {pairs} endbfchar"
        widths = f"/FirstChar 32/LastChar 126/Widths[{f'{self.width} ' * 95}]"
        font = f"<</Type/Font/Subtype/Type1/BaseFont/Courier{widths}/ToUnicode 6 0 R>>"
        return {"page_keys": "/Resources<</Font<</F 3 0 R/S 5 0 R>>>>", "objects": [font, stream(names.encode())]}


def write_pdf(path, pages, size=(612, 792), scan=None, page_keys="", catalog_keys="", objects=()):
    """Write pages that are each a list of lines, set from the top down, or a string of drawing commands.

    `scan` is a PIL image that fills every page, under the text. The keys are added to each page and to the
    catalog, and `objects` are numbered from 5.
    """
    width, height = size
    picture, backdrop = "null", ""
    if scan is not None:
        keys = f"/Subtype/Image/Width {scan.width}/Height {scan.height}/ColorSpace/DeviceGray/BitsPerComponent 8"
        picture, backdrop = stream(scan.convert("L").tobytes(), keys), f"q {width} 0 0 {height} 0 0 cm /I Do Q\n"
    font = "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>"
    body = [f"<</Type/Catalog/Pages 2 0 R{catalog_keys}>>", None, font, picture, *objects]
    kids = []
    for page in pages:
        if not isinstance(page, str):
            page = "".join(text(line, 50, height - 60 - 18 * row) for row, line in enumerate(page))
        body.append(stream((backdrop + page).encode("cp1252")))
        resources = "/Resources<</Font<</F 3 0 R>>/XObject<</I 4 0 R>>>>"
        body.append(f"<</Type/Page/Parent 2 0 R/Contents {len(body)} 0 R{resources}{page_keys}>>")
        kids.append(f"{len(body)} 0 R")
    body[1] = f"<</Type/Pages/Count {len(kids)}/Kids[{' '.join(kids)}]/MediaBox[0 0 {width} {height}]>>"
    parts, position, table = ["%PDF-1.7\n"], 9, ""
    for number, content in enumerate(body, 1):
        table += f"{position:010} 00000 n \n"
        parts.append(f"{number} 0 obj\n{content}\nendobj\n")
        position += len(parts[-1])
    parts.append(f"xref\n0 {len(body) + 1}\n0000000000 65535 f \n{table}")
    parts.append(f"trailer\n<</Size {len(body) + 1}/Root 1 0 R>>\nstartxref\n{position}\n%%EOF\n")
    path.write_bytes("".join(parts).encode("latin-1"))
    return path


def stream(data, keys=""):
    packed = zlib.compress(data).decode("latin-1")
    return f"<<{keys}/Filter/FlateDecode/Length {len(packed)}>>\nstream\n{packed}\nendstream"
