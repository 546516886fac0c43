"""Where the sound of a recording is."""

from robustsurg_deploy.video.reading.joined import JoinedSource, videos_of
from robustsurg_deploy.video.source import Source
from robustsurg_deploy.video.writing.audio import AudioExcerpt, Track


def has_sound(source: Source) -> bool:
    return any(video.has_audio for video in videos_of(source))


def sound_of(source: Source) -> AudioExcerpt | None:
    """Ask once the frames are read, since that settles when each file begins."""
    videos = videos_of(source)
    starts = source.starts if isinstance(source, JoinedSource) else dict.fromkeys(videos, 0.0)
    tracks = [
        Track(video.open, starts[video] - video.origin)
        for video in videos
        if video.has_audio and video in starts
    ]
    return AudioExcerpt(tracks) if tracks else None
