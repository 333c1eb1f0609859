"""`ccicl station --watch`: puts a camera's folder into the same store and queue as the uploads."""

import time
from collections.abc import Sequence
from pathlib import Path

from ccicl.inspection.station.line import Line
from ccicl.inspection.station.station import Station, as_one_part
from ccicl.inspection.station.store import Stored
from ccicl.inspection.verdicts import unjudged_record
from ccicl.inspection.watch.arrivals import arrivals, signature
from ccicl_core.errors import FAILURES
from ccicl_core.files import check_plain_file
from ccicl_core.images import MAX_FILE_BYTES
from ccicl_core.parallel import map_all
from ccicl_core.terminal import muted, printable, say

RETRY_SECONDS = 2


def follow(folders: Sequence[Path], station: Station) -> None:
    """For ever. A file counts as judged only with its record, so a kill or a full disk loses and repeats none."""
    judged = station.store.watched()

    def take(arrived: tuple[Path, str]) -> None:
        (path, signed), content, cause = arrived, b"", ""
        try:
            check_plain_file(path, MAX_FILE_BYTES)
            content = path.read_bytes()
        except FAILURES as error:
            cause = str(error)
        if signature(path) in (signed, ""):  # Otherwise the camera is still writing it.
            verdicts = {name: _verdict(line, content, path, cause) for name, line in station.lines.items()}
            station.store.add(content, as_one_part(verdicts), (path.absolute(), signed))
            judged[path.absolute()] = signed

    while True:
        try:
            for batch in arrivals(folders, lambda path, signed: judged.get(path.absolute()) != signed):
                with muted():
                    map_all(list(batch.items()), take, "Pictures judged")
                station.camera_trouble = ""
        except Exception as error:  # The line must not lose its camera to one failure, whatever that is.
            if station.camera_trouble != (trouble := f"The camera's pictures are not being judged: {error}"):
                say(f"Warning: {trouble}")
            station.camera_trouble = trouble
            time.sleep(RETRY_SECONDS)


def _verdict(line: Line, content: bytes, path: Path, cause: str) -> Stored:
    name = printable(str(path))
    try:
        if not cause:
            return line.judge(content, name)
    except FAILURES as error:
        cause = str(error)
    return unjudged_record(Path(name), printable(cause), line.loaded.criterion.title)
