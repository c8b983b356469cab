#!/usr/bin/env python3
"""transcribe.py AUDIO [MODEL]: prints the words of a recording, then their times and confidences.

For a library that is not installed, set LD_LIBRARY_PATH to its directory.
"""

import ctypes
import os
import sys
from collections.abc import Callable
from contextlib import ExitStack
from ctypes import POINTER, c_char, c_char_p, c_double, c_float, c_int, c_size_t, c_void_p
from typing import Any


class Error(ctypes.Structure):
    _fields_ = (("status", c_int), ("message", c_char * 1024))


class Word(ctypes.Structure):
    _fields_ = (
        ("word", c_char_p),
        ("start", c_double),
        ("end", c_double),
        ("confidence", c_float),
        ("kind", c_int),
        ("phones", c_void_p),
        ("phone_count", c_size_t),
    )


class Transcript(ctypes.Structure):
    _fields_ = (
        ("id", c_char_p),
        ("text", c_char_p),
        ("duration", c_double),
        ("words", POINTER(Word)),
        ("word_count", c_size_t),
        ("alternatives", c_void_p),
        ("alternative_count", c_size_t),
    )


library = ctypes.CDLL("libsenone.so.0.2")  # the version whose structures are mirrored above
library.senone_model_open.argtypes = c_char_p, c_void_p, POINTER(Error)
library.senone_model_open.restype = c_void_p
library.senone_decoder_open.argtypes = c_void_p, c_void_p, POINTER(Error)
library.senone_decoder_open.restype = c_void_p
library.senone_transcribe_file.argtypes = c_void_p, c_char_p, POINTER(Error)
library.senone_transcribe_file.restype = POINTER(Transcript)
for close_function in library.senone_decoder_close, library.senone_model_close:
    close_function.argtypes = (c_void_p,)
    close_function.restype = None


def call_checked(function: Callable[..., Any], *arguments: object) -> Any:
    """Calls `function` with a trailing error argument; raises RuntimeError if it returns NULL."""
    error = Error()
    result = function(*arguments, error)
    if not result:
        raise RuntimeError(error.message.decode(errors="replace"))
    return result


def transcribe_file(
    audio_path: str, model_path: str | None = None
) -> tuple[str, list[tuple[float, float, str, float]]]:
    """Returns the text, and (start, end, word, confidence) for each word."""
    with ExitStack() as cleanup:
        model = call_checked(
            library.senone_model_open, model_path and os.fsencode(model_path), None
        )
        cleanup.callback(library.senone_model_close, model)
        decoder = call_checked(library.senone_decoder_open, model, None)
        cleanup.callback(library.senone_decoder_close, decoder)
        transcript = call_checked(
            library.senone_transcribe_file, decoder, os.fsencode(audio_path)
        ).contents
        words = transcript.words[: transcript.word_count]
        return transcript.text.decode(), [
            (word.start, word.end, word.word.decode(), word.confidence) for word in words
        ]


if __name__ == "__main__":
    if len(sys.argv) not in (2, 3):
        sys.exit(__doc__)
    try:
        text, timed_words = transcribe_file(*sys.argv[1:])
    except RuntimeError as failure:
        sys.exit(str(failure))
    print(text)
    for start, end, word, confidence in timed_words:
        print(f"{start:.3f} {end:.3f} {word} {confidence:.2f}")
