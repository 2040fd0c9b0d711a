"""Notices a missing H.264 reference frame, which FFmpeg conceals without a sign.

The syntax is that of ITU-T H.264, sections 7.3.2.1.1 and 7.3.3.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

START_CODE = b"\0\0\1"
SLICE, IDR_SLICE, SEQUENCE_PARAMETERS = 1, 5, 7
RECOVERY_POINT = START_CODE + b"\6\6"  # an SEI unit that opens with one
PLAIN_PROFILES = (66, 77, 88)
HEADER_BYTES = {SLICE: 16, IDR_SLICE: 16, SEQUENCE_PARAMETERS: 512}


def unit_starts(data: bytes) -> Iterator[int]:
    """Where each NAL unit's header is, in H.264 or H.265."""
    return (it.end() for it in re.finditer(START_CODE + b"(?=.)", data, re.DOTALL))


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._bits = iter("".join(f"{byte:08b}" for byte in data.replace(b"\0\0\3", b"\0\0")))

    def fixed(self, count: int) -> int:
        return int("0" + "".join([next(self._bits) for _ in range(count)]), 2)

    def golomb(self) -> int:
        zeros = 0
        while not self.fixed(1):
            zeros += 1
        return (1 << zeros) - 1 + self.fixed(zeros)


class FrameNumbers:
    def __init__(self) -> None:
        self._width = 0  # of a number, in bits; 0 while gaps mean nothing
        self._last: int | None = None  # of a reference frame

    def follows_a_gap(self, data: bytes) -> bool:
        """Takes each access unit in turn, in Annex B's form."""
        for start in unit_starts(data):
            kind, is_reference = data[start] & 0x1F, data[start] & 0x60
            if kind not in HEADER_BYTES:
                continue
            bits = _Bits(data[start + 1 : start + HEADER_BYTES[kind]])
            with suppress(StopIteration):  # damaged, which the decoder will say
                if kind == SEQUENCE_PARAMETERS:
                    self._width = _number_width(bits)
                    continue
                for _ in range(3):
                    bits.golomb()
                number, last = bits.fixed(self._width), self._last
                gap = last is not None and (number - last) % 2**self._width > 1
                if is_reference or gap:
                    self._last = number if is_reference else number - 1
                return gap and kind == SLICE
        return False


def _number_width(bits: _Bits) -> int:
    profile, _, _ = bits.fixed(8), bits.fixed(16), bits.golomb()
    if profile not in PLAIN_PROFILES:
        full_colour = bits.golomb() == 3
        if full_colour and bits.fixed(1):  # planes coded apart, which FFmpeg cannot decode
            return 0
        bits.golomb(), bits.golomb(), bits.fixed(1)
        for matrix in range((12 if full_colour else 8) * bits.fixed(1)):
            if bits.fixed(1):
                _skip_scaling_list(bits, 16 if matrix < 6 else 64)
    width, order = bits.golomb() + 4, bits.golomb()
    if order == 0:
        bits.golomb()
    elif order == 1:
        bits.fixed(1), bits.golomb(), bits.golomb()
        for _ in range(bits.golomb()):
            bits.golomb()
    _, gaps_are_allowed = bits.golomb(), bits.fixed(1)
    return 0 if gaps_are_allowed or width > 16 else width


def _skip_scaling_list(bits: _Bits, size: int) -> None:
    scale = 8
    for _ in range(size):
        code = bits.golomb()
        if not (scale := (scale + ((code + 1) // 2 if code % 2 else -code // 2)) % 256):
            return
