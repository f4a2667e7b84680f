"""The bytes and lines of an input: a file, a compressed file, a pipe or standard input."""

import bz2
import codecs
import gzip
import lzma
import math
import os
import re
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedIOBase, BufferedReader, BytesIO
from itertools import pairwise
from typing import IO, cast

import numpy as np
from charset_normalizer import from_bytes

from pu_svm._base.atomic import StrPath
from pu_svm._base.messages import warn
from pu_svm.exceptions import InputError

Line = tuple[int, str]  # its number from 1, and its text

CHUNK_BYTES = 4 * 2**20  # So much is read at once.
MAX_LINE_LENGTH = 64 * 2**20  # A longer line or record is refused.

_UNPACKERS: dict[bytes, Callable[..., IO[bytes] | BufferedIOBase]] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_BYTES_FOR_ESTIMATE = 2**18
_NARROW_ENCODINGS = ["utf_8", "cp1252"]
_WIDE_ENCODINGS = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
_LEAST_SHARE_OF_NULS = 1 / 8  # Wide text has more, since each digit and space brings one.


def count_lines(text: bytes) -> int:
    """The number of line feeds. NumPy counts them faster than `bytes.count` does."""
    return int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))


class Source:
    """An input that can be read any number of times.

    `name` is the path as given. `quiet` leaves it to the caller to warn of a guessed encoding.
    """

    def __init__(self, path: StrPath, encoding: str | None = None, quiet: bool = False) -> None:
        self.name = os.fspath(path)
        self.encoding = encoding
        self._quiet = quiet
        self.path = os.path.abspath(self.name)
        self.is_spooled = self.name == "-" or not os.path.isfile(self.name)
        with self._as_input_errors():
            if self.name == "-":
                self._spool(sys.stdin.buffer)
            elif self.is_spooled:
                with open(self.name, "rb") as pipe:
                    self._spool(pipe)

    def _spool(self, pipe: IO[bytes]) -> None:
        handle, self.path = tempfile.mkstemp(prefix="pu-svm-")
        weakref.finalize(self, os.unlink, self.path)
        with open(handle, "wb") as copy:
            shutil.copyfileobj(pipe, copy)

    @contextmanager
    def _as_input_errors(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, zlib.error, lzma.LZMAError) as error:
            raise self.error(f"the file is damaged or cut short ({error})") from error
        except UnicodeError as error:
            raise self.error(f"cannot be decoded ({error}); set --encoding") from error
        except OSError as error:
            raise self.error(error.strerror or str(error)) from error

    def error(self, cause: str, line: int | None = None) -> InputError:
        place = self.name if line is None else f"{self.name}, line {line}"
        return InputError(f"{place}: {cause}")

    def no_rows(self) -> InputError:
        return self.error("the file has no data rows")

    def too_long(self, what: str, line: int | None = None) -> InputError:
        return self.error(f"{what} is longer than the limit of {MAX_LINE_LENGTH >> 20} MiB", line)

    @property
    def suffix(self) -> str:
        """The extension in lower case, ignoring that of a compressor."""
        return os.path.splitext(re.sub(r"\.(gz|bz2|xz)$", "", self.name.lower()))[1]

    @contextmanager
    def open(self) -> Iterator[BufferedReader]:
        with self._as_input_errors(), ExitStack() as stack:
            stream = stack.enter_context(open(self.path, "rb"))
            start = stream.read(10)
            stream.seek(0)
            for magic, unpack in _UNPACKERS.items():
                if re.match(magic, start):
                    stream = cast("BufferedReader", stack.enter_context(unpack(stream)))
            yield stream

    def head(self, size: int = 4096) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def estimate_lines(self) -> int | None:
        """From the size of the file and of its first lines. None if it is compressed."""
        with self.open() as stream:
            head = stream.read(_BYTES_FOR_ESTIMATE)
            if not head or not isinstance(stream, BufferedReader):
                return None
        n_lines = max(head.count(b"\n"), head.count(b"\r"), 1)
        return round(n_lines * os.path.getsize(self.path) / len(head))

    def _detect_encoding(self, block: bytes) -> str:
        # Left to choose freely, charset-normalizer takes some short tables for UTF-16, and some
        # valid UTF-8 for Windows-1252. Tables are no prose, so no reading is refused as messy.
        has_wide_mark = block.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
        is_wide = has_wide_mark or block.count(0) > _LEAST_SHARE_OF_NULS * len(block)
        allowed = _WIDE_ENCODINGS if is_wide else _NARROW_ENCODINGS
        matches = from_bytes(block, threshold=math.inf, cp_isolation=allowed)
        if not matches:
            raise self.error(
                "this is not text in UTF-8, UTF-16, UTF-32 or Windows-1252; if it is text, set"
                " --encoding"
            )
        if any("utf_8" in match.could_be_from_charset for match in matches):
            return "utf_8"
        if not is_wide and not self._quiet:
            warn(f"{self.name}: not UTF-8, so read as Windows-1252; if wrong, set --encoding")
        return matches[0].encoding

    def _utf8(self) -> Iterator[tuple[bytes, bool]]:
        """Pieces of the text, and whether each is the last.

        The first piece that is more than ASCII decides the encoding.
        """
        decoder = None
        with self.open() as stream:
            while block := stream.read(CHUNK_BYTES):
                if not self.encoding and b"\0" not in block:
                    block += stream.readline(CHUNK_BYTES)  # so that no character is cut
                if not self.encoding and (b"\0" in block or not block.isascii()):
                    self.encoding = self._detect_encoding(block)
                is_last = not stream.peek(1)
                if self.encoding:
                    decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                    # A byte order mark can start any line, as files get joined.
                    block = decoder.decode(block, is_last).replace("\ufeff", "").encode()
                yield block, is_last

    def blocks(self) -> Iterator[bytes]:
        """The text as UTF-8, in blocks of whole lines. Every line end becomes LF."""
        rest = b""
        line = 1
        for piece, is_last in self._utf8():
            block = rest + piece
            # A final CR waits for the next piece, which may begin with its LF.
            cut = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1
            if is_last:
                cut = len(block)
            block, rest = block[:cut], block[cut:]
            if b"\r" in block:
                block = block.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            if block:
                yield block
                line += count_lines(block)
            if len(rest) > MAX_LINE_LENGTH:
                raise self.too_long("the line", line)

    def lines(self) -> Iterator[Line]:
        """Numbered lines, each ending in LF but perhaps the last."""
        return enumerate((line.decode() for block in self.blocks() for line in BytesIO(block)), 1)

    def records(self, start: re.Pattern[bytes]) -> Iterator[Line]:
        """The text, cut before each line that `start` matches, with the first line of each part."""
        record = bytearray()
        line = 1
        for block in self.blocks():
            cuts = [match.start() for match in start.finditer(block)]
            for index, (begin, end) in enumerate(pairwise([0, *cuts, len(block)])):
                if index > 0 and record:  # The first piece goes on from the block before.
                    yield line, record.decode()
                    line += record.count(b"\n")
                    record.clear()
                record += block[begin:end]
                if len(record) > MAX_LINE_LENGTH:
                    raise self.too_long("the record", line)
        if record:
            yield line, record.decode()
