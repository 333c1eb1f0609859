"""Takes evenly spaced frames from a clip, seeking to them rather than decoding the whole file."""

import functools
import hashlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from PIL import Image

from ccicl_core import images
from ccicl_core.cache import file_state
from ccicl_core.errors import DataError
from ccicl_core.files import check_plain_file

if TYPE_CHECKING:
    from av.container import InputContainer
    from av.video.frame import VideoFrame

SUFFIXES = frozenset(
    {".3g2", ".3gp", ".asf", ".avi", ".dav", ".dv", ".flv", ".m2ts", ".m4v", ".mkv", ".mod", ".mov", ".mp4", ".mpeg"}
    | {".mpg", ".mts", ".mxf", ".ogv", ".ts", ".vob", ".webm", ".wmv"}
    | {".264", ".265", ".h264", ".h265", ".hevc", ".mjpeg", ".mjpg"}  # bare streams, with no times
)
FRAMES = 16
MAX_FILE_BYTES = 100_000_000_000
FIRST_PACKETS = 300
SEEK_OVER_SECONDS = 4.0  # A seek goes back to a key frame, so across a shorter gap it is faster to decode on.
SLACK_SECONDS = 1.0  # by which a stated length or an annotation may overrun the last frame
# Other formats include playlists, which would make FFmpeg open whatever files and addresses they name.
_BARE = ("dhav", "h264", "hevc", "mjpeg", "jpeg_pipe", "m4v")
_FORMATS = ("asf", "avi", "dv", "flv", "matroska", "mov", "mpeg", "mpegts", "mpegvideo", "mxf", "ogg", *_BARE)
_OPTIONS = {"format_whitelist": ",".join(_FORMATS), "protocol_whitelist": "file"}

Span = tuple[float, float]  # start and end, in seconds from the first frame
_Timed = tuple[float, "VideoFrame"]


@dataclass(frozen=True)
class VideoInfo:
    seconds: float
    rate: float  # frames a second, on average
    digest: str
    footage: str  # is shared by the same video in another container


def is_video(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES


def mostly_videos(paths: Sequence[Path]) -> bool:
    return 2 * sum(map(is_video, paths)) > len(paths)


def probe(path: Path) -> VideoInfo:
    try:
        return _probe(path, file_state(path))
    except OSError as error:
        raise DataError(f"{path}: cannot be read: {error.strerror}") from error


@functools.lru_cache(maxsize=4096)
def _probe(path: Path, state: str) -> VideoInfo:
    with _opened(path) as track:
        packets = track.packets_digest()
    with _opened(path) as track:
        seconds, lacking = track.seconds()
        if lacking > SLACK_SECONDS + 1 / track.rate:
            raise DataError(f"{path}: ends {lacking:.1f} s before its header says; is the file cut off?")
        return VideoInfo(seconds, track.rate, _digest(path), f"{packets[:32]}-{seconds:.0f}")


def frame_times(span: Span, count: int = FRAMES) -> list[float]:
    """The middles of equal parts. A clip with too few frames shows some of them more than once."""
    start, end = span
    return [start + (end - start) * (number + 0.5) / count for number in range(count)]


def read_frames(
    path: Path, times: Sequence[float], warn: Callable[[str], None] = lambda _: None
) -> Iterator[Image.Image]:
    """What is on the screen at each of the rising `times`. Going by time keeps a variable frame rate even."""
    with _opened(path) as track:
        frames: Iterator[_Timed] = iter(())
        shown: _Timed | None = None
        upcoming: _Timed | None = None
        for time in times:
            if shown is None or (upcoming and time - upcoming[0] > SEEK_OVER_SECONDS and not track.is_bare):
                shown, frames = track.seek(time)
                upcoming = next(frames, None)
            while upcoming and upcoming[0] <= time + 1e-6:
                shown, upcoming = upcoming, next(frames, None)
            if shown is None or (not upcoming and time - track.end_of(shown) > SLACK_SECONDS):
                raise DataError(f"{path}: has no frame at {time:.1f} s; is the file cut off?")
            if track.is_spoilt and abs(time - track.end_of(shown)) > SLACK_SECONDS:
                raise DataError(f"{path}: is damaged at {time:.1f} s")
            if shown[1].color_trc in images.HDR_TRANSFERS:
                warn("has HDR colour (PQ or HLG), which is not converted and looks washed out; export it as SDR")
            yield track.upright(shown[1])
        if track.is_spoilt:
            warn("has spoilt packets, which are skipped")


class _Track:
    """A file's first video stream, with times in seconds from its first frame."""

    def __init__(self, container: "InputContainer") -> None:
        self._container = container
        self._stream = stream = container.streams.video[0]
        self._origin = stream.start_time or 0
        self.rate = float(stream.average_rate or stream.guessed_rate or 25)
        self._tick = float(stream.time_base or 1 / self.rate)
        self.is_bare = container.format.name in _BARE  # It can only be read from its start.
        self.is_spoilt = False  # A packet could not be decoded.

    def packets_digest(self) -> str:
        """Of the first packets, which stay the same when a video is put into another container."""
        digest = hashlib.sha256()
        for packet in islice(self._container.demux(self._stream), FIRST_PACKETS):
            digest.update(bytes(packet))
        return digest.hexdigest()

    def seconds(self) -> tuple[float, float]:
        """How long the picture lasts, and how much of the length that the file's header states is not there."""
        container, stream = self._container, self._stream
        if self.is_bare:
            return sum(packet.size > 0 for packet in container.demux(stream)) / self.rate, 0
        if stream.duration:
            seconds = stream.duration * self._tick
            # For an AVI file that is cut off, FFmpeg estimates what is left.
            return seconds, stream.frames * self._tick - seconds if container.format.name == "avi" else 0
        # Matroska states only the length of its longest track, and a browser's recording not even that.
        if container.format.name != "flv":  # It has no index, and a seek to its end finds nothing.
            container.seek(container.duration or 0)
        last, end = self._origin, 0.0
        for packet in container.demux():
            if packet.pts is not None:
                last = max(last, packet.pts) if packet.stream_index == stream.index else last
                end = max(end, float((packet.pts + (packet.duration or 0)) * (packet.time_base or 0)))
        return (last - self._origin) * self._tick + 1 / self.rate, (container.duration or 0) / 1e6 - end

    def seek(self, time: float) -> tuple[_Timed | None, Iterator[_Timed]]:
        """A frame at or before `time`, and those after it. Files with no index land late, and need a run-up."""
        if self.is_bare:
            return next(frames := self._frames(), None), frames
        run_up = 0.0
        while True:
            self._container.seek(max(0, self._origin + int((time - run_up) / self._tick)), stream=self._stream)
            frames = self._frames()
            first = next(frames, None)
            if (first and first[0] <= time) or run_up > time + SLACK_SECONDS:
                return first, frames
            run_up = 2 * run_up or 0.5

    def _frames(self) -> Iterator[_Timed]:
        # AVI stores no times of showing, and FFmpeg's guesses at them are out of order where there are B-frames.
        by_decoding = self._container.format.name == "avi"
        time = -1 / self.rate
        for frame in self._decoded():
            stamp = frame.dts if by_decoding else frame.pts
            delay = self._stream.codec_context.reorder_depth / self.rate if by_decoding else 0
            time = time + 1 / self.rate if stamp is None else (stamp - self._origin) * self._tick - delay
            yield time, frame

    def _decoded(self) -> Iterator["VideoFrame"]:
        import av

        for packet in self._container.demux(self._stream):
            try:
                yield from self._stream.decode(packet)
            except av.FFmpegError:
                self.is_spoilt = True

    def end_of(self, timed: _Timed) -> float:
        return timed[0] + max(timed[1].duration * self._tick, 1 / self.rate)

    def upright(self, frame: "VideoFrame") -> Image.Image:
        """Phones store a turn instead of turning the picture, and older cameras have pixels that are not square."""
        stretch = min(self._stream.sample_aspect_ratio or 1, 4)
        image: Image.Image = frame.to_image(width=round(frame.width * stretch))
        return image.rotate(frame.rotation, expand=True) if frame.rotation else image


@contextmanager
def _opened(path: Path) -> Iterator[_Track]:
    import av

    check_plain_file(path, MAX_FILE_BYTES)
    # Cameras write titles that are not UTF-8. PyAV 19 takes those unasked, but it needs Python 3.12.
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if av.__version__.startswith("18.") else {}
    try:
        with av.open(str(path.absolute()), "r", container_options=_OPTIONS, **lenient) as container:
            streams = container.streams.video
            if not streams or not streams[0].codec_context:
                raise DataError(f"{path}: has no picture that can be decoded")
            if streams[0].codec_context.width * streams[0].codec_context.height > images.MAX_PIXELS:
                raise DataError(f"{path}: over the limit of {images.MAX_PIXELS:,} pixels")
            yield _Track(container)
    except av.FFmpegError as error:
        raise DataError(f"{path}: not a video, or a damaged one ({error.strerror})") from error


def _digest(path: Path) -> str:
    """Of the size and of pieces from all over the file. A whole video takes longer to hash than a clip to decode."""
    size = path.stat().st_size
    digest = hashlib.sha256(str(size).encode())
    with path.open("rb") as file:
        for start in range(0, size, max(2**16, size // 32)):
            file.seek(start)
            digest.update(file.read(2**16))
    return digest.hexdigest()
