"""Decode groups of packets, give each picture its slot, and count the slots that stay empty."""

import collections
from collections.abc import Iterable, Iterator

import av

from robustsurg_deploy.video.frame import Slot
from robustsurg_deploy.video.pyav import Packet
from robustsurg_deploy.video.reading.clock import Group
from robustsurg_deploy.video.source import Omissions


class SlottedDecoder:
    """A packet's stamp is replaced by the least index that its picture can have.

    The decoder carries that through its reordering. A picture then takes the first free slot from
    that index on, so the count mends itself after a skip or a loss.
    """

    def __init__(self, stream: av.VideoStream, omissions: Omissions) -> None:
        self._stream = stream
        self._omissions = omissions
        self._free = collections.deque[Slot]()
        self._expected: int | None = 0  # the next index, unless its group is not wanted
        self._is_damaged = False
        self._has_read = False
        self.has_given = False
        self.ends_damaged = False
        self.first = Slot(0, 0, 0)  # the clock's slot of the first picture, which becomes frame 0

    def decode(self, groups: Iterable[Group]) -> Iterator[tuple[Slot, av.VideoFrame]]:
        follows = 0
        for group in groups:
            if group.number != follows:
                yield from self._drain()
                self._expected = None
            if self._expected is None and group.is_wanted:
                self._expected = group.slots[0].index
            follows = group.number + 1
            self._has_read = True
            self._is_damaged |= group.has_loss
            self._free.extend(group.slots)
            for unit, index in zip(group.units, group.indices, strict=True):
                is_sure = group.is_exact or unit.is_key
                for packet in unit.packets:
                    packet.pts = 2 * index + int(is_sure)
                    packet.dts = None
                    yield from self._slotted(self._decoded(packet))
        yield from self._drain()

    def _decoded(self, packet: Packet) -> list[av.VideoFrame]:
        self.ends_damaged = False
        try:
            return self._stream.decode(packet)
        except av.FFmpegError:
            self.ends_damaged = True
            self._note_damage()
            return []

    def _drain(self) -> Iterator[tuple[Slot, av.VideoFrame]]:
        if self._has_read:
            ends_damaged = self.ends_damaged
            pictures = self._decoded(None)
            self.ends_damaged |= ends_damaged or any(each.is_corrupt for each in pictures)
            yield from self._slotted(pictures)
            self._stream.codec_context.flush_buffers()
            self._free.clear()

    def _slotted(self, pictures: list[av.VideoFrame]) -> Iterator[tuple[Slot, av.VideoFrame]]:
        for picture in pictures:
            index, is_sure = divmod(picture.pts or 0, 2)
            least = index if is_sure else index - self._stream.codec_context.reorder_depth
            while len(self._free) > 1 and self._free[0].index < least:
                self._free.popleft()
            if picture.is_corrupt:
                self._note_damage()
            if self._free:
                slot = self._free.popleft()
                if not (self.has_given or self._is_damaged):
                    self.first = slot
                    self._expected = slot.index
                self.has_given = True
                self._count_gap(slot)
                picture.pts = slot.index
                picture.time_base = self._stream.time_base
                index = slot.index - self.first.index
                time = slot.time - self.first.time
                yield Slot(index, time, slot.duration), picture

    def _count_gap(self, slot: Slot) -> None:
        if self._expected is None or slot.index < self._expected:
            return
        gap = slot.index - self._expected
        self._expected = slot.index + 1
        if gap and self._is_damaged:
            if not self._omissions.lost:
                self._omissions.note(f"frames are lost to damage, first before {slot.time:.1f} s")
            self._omissions.lost += gap
        elif gap:
            self._omissions.note("some frames hold no picture, and are left out")

    def _note_damage(self) -> None:
        self._is_damaged = True
        self._omissions.note("parts are damaged, so some pictures may be wrong")
