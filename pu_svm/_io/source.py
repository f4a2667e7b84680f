"""The bytes and lines of an input: a file, a compressed file, a pipe or standard input."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import shutil
import sys
import tempfile
import weakref
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import IO, Any

from pu_svm._io.atomic import StrPath
from pu_svm._io.limits import CHUNK_BYTES, MAX_LINE_LENGTH
from pu_svm._io.messages import warn
from pu_svm.exceptions import InputError

_UNPACKERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9]1AY&SY": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_BYTE_ORDER_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_UNDECODED = re.compile("[\udc80-\udcff]")


class Source:
    """An input that can be read any number of times. `name` is the path as given."""

    def __init__(self, path: StrPath, encoding: str | None = None) -> None:
        self.name = os.fspath(path)
        self.encoding = encoding
        self.path = os.path.abspath(self.name)
        self.is_spooled = self.name == "-" or not os.path.isfile(self.name)
        with self._blamed():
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
    def _blamed(self) -> Iterator[None]:
        try:
            yield
        except (EOFError, zlib.error, lzma.LZMAError) as error:
            raise self.error(f"the file is damaged or cut short ({error})") from error
        except UnicodeError as error:
            raise self.error(f"cannot be decoded ({error}); set --encoding") from error
        except OSError as error:
            raise self.error(error.strerror or str(error)) from error

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"{self.name}{'' if line is None else f', line {line}'}: {cause}")

    @property
    def suffix(self) -> str:
        """The extension in lower case, ignoring that of a compressor."""
        return os.path.splitext(re.sub(r"\.(gz|bz2|xz)$", "", self.name.lower()))[1]

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        with self._blamed(), ExitStack() as stack:
            stream = stack.enter_context(open(self.path, "rb"))
            start = stream.read(10)
            stream.seek(0)
            for magic, unpack in _UNPACKERS.items():
                if re.match(magic, start):
                    stream = stack.enter_context(unpack(stream))
            yield stream

    def head(self, size: int = 4096) -> bytes:
        with self.open() as stream:
            return stream.read(size)

    def text_encoding(self) -> str:
        if self.encoding:
            return codecs.lookup(self.encoding).name
        head = self.head()
        for mark, encoding in _BYTE_ORDER_MARKS.items():
            if head.startswith(mark):
                return encoding
        even, odd = head[::2].count(0), head[1::2].count(0)
        if max(even, odd) > len(head) / 8 and min(even, odd) < max(even, odd) / 4:
            return "utf-16-le" if odd > even else "utf-16-be"
        return "utf-8"

    def _too_long(self, line: int) -> InputError:
        return self.error(f"the line is longer than the limit of {MAX_LINE_LENGTH >> 20} MiB", line)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Numbered lines, each ending in LF but perhaps the last."""
        encoding = self.text_encoding()
        guessed = encoding == "utf-8" and not self.encoding
        errors = "surrogateescape" if guessed else "strict"
        warned = False
        with self.open() as stream, io.TextIOWrapper(stream, encoding, errors) as text:
            for number, line in enumerate(iter(lambda: text.readline(MAX_LINE_LENGTH + 1), ""), 1):
                if len(line) > MAX_LINE_LENGTH:
                    raise self._too_long(number)
                if not line.isascii():
                    line = line.lstrip("\ufeff")  # on any line, as files get joined
                    if _UNDECODED.search(line):
                        line = line.encode("utf-8", "surrogateescape").decode("cp1252", "replace")
                        if not warned:
                            warn(
                                f"{self.name}, line {number}: not UTF-8, so read as Windows-1252;"
                                " set --encoding if that is wrong"
                            )
                        warned = True
                yield number, line

    def blocks(self) -> Iterator[bytes]:
        """The text as UTF-8, in blocks of whole lines."""
        encoding = self.text_encoding()
        decoder = None if encoding == "utf-8" else codecs.getincrementaldecoder(encoding)()
        with self.open() as stream:
            rest = b""
            while block := stream.read(CHUNK_BYTES):
                if decoder:
                    block = decoder.decode(block).encode()
                # A final CR waits for the next block, which may begin with its LF.
                cut = max(block.rfind(b"\n"), block.rfind(b"\r", 0, -1)) + 1
                if cut:
                    yield (rest + block[:cut]).removeprefix(codecs.BOM_UTF8)
                    rest = b""
                rest += block[cut:]
                if len(rest) > MAX_LINE_LENGTH:
                    for _ in self.lines():  # raises, with the line's number
                        pass
                    raise self.error("a line is longer than the limit")
            if decoder:
                decoder.decode(b"", final=True)
            yield rest.removeprefix(codecs.BOM_UTF8)
