"""Inspecting, converting and joining WAV files."""

import re
import subprocess
import wave
from collections.abc import Iterable
from pathlib import Path

from .files import BenchmarkError, get_output

SAMPLE_RATE = 16000


def get_duration(path: Path) -> float:
    with wave.open(str(path)) as audio:
        return float(audio.getnframes() / audio.getframerate())


def run_sox(*arguments: object) -> None:
    """-R seeds the dither and the noise, so the output is reproducible."""
    get_output("sox", "-V1", "-R", *arguments)


def convert_to_wav(source: Path, target: Path) -> None:
    get_output("sndfile-convert", "-pcm16", source, target)


def concatenate_files(sources: Iterable[Path], target: Path) -> None:
    with wave.open(str(target), "wb") as output:
        for index, source in enumerate(sources):
            with wave.open(str(source)) as audio:
                if index == 0:
                    output.setparams(audio.getparams())
                output.writeframes(audio.readframes(audio.getnframes()))


def extract_clip(source: Path, target: Path, start_seconds: float, end_seconds: float) -> None:
    with wave.open(str(source)) as audio, wave.open(str(target), "wb") as clip:
        clip.setparams(audio.getparams())
        audio.setpos(int(start_seconds * audio.getframerate()))
        clip.writeframes(
            audio.readframes(int((end_seconds - start_seconds) * audio.getframerate()))
        )


def measure_rms(path: Path) -> float:
    report = subprocess.check_output(
        ["sox", path, "-n", "stat"], stderr=subprocess.STDOUT, text=True
    )
    match = re.search(r"RMS\s+amplitude:\s+(\S+)", report)
    if not match:
        raise BenchmarkError(f"`sox stat` printed no RMS amplitude for {path}")
    return float(match[1])


def add_pink_noise(source: Path, target: Path, snr_db: float) -> None:
    """`snr_db` is relative to the RMS of the whole file, silence included."""
    noise = target.with_suffix(".noise.wav")
    run_sox("-r", SAMPLE_RATE, "-n", "-b", 16, noise, "synth", get_duration(source), "pinknoise")
    gain = measure_rms(source) / measure_rms(noise) / 10 ** (snr_db / 20)
    run_sox("-m", "-v", 0.9, source, "-v", 0.9 * gain, noise, target)
    noise.unlink()
