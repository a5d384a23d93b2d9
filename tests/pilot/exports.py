"""Slack exports for tests."""

import json
import zipfile

from tests.repos import write_files

START = 1_700_006_400  # 2023-11-15, at midnight UTC


def said(text, seconds=0, **more):
    return {"type": "message", "user": "U1", "text": text, "ts": f"{START + seconds}.000100", **more}


def write(path, files):
    """A ZIP if the path ends in .zip, else a folder. Whatever is not bytes is written as JSON."""
    files = {name: data if isinstance(data, bytes) else json.dumps(data).encode() for name, data in files.items()}
    if path.suffix == ".zip":
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, data in files.items():
                archive.writestr(name, data)
        return path
    return write_files(path, files)
