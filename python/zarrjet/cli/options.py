"""Options that several commands share."""

from __future__ import annotations

import argparse

import zarrjet as zj


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text.strip()!r} is not a positive whole number")
    return int(text)


def _device(text: str) -> str:
    return f"cuda:{text}" if text.isdecimal() else text


def add_context_options(parser: argparse.ArgumentParser, device: str | None = None) -> None:
    parser.add_argument(
        "--device",
        type=_device,
        default=device,
        help=f"cpu, cuda or cuda:N (default: {device or 'the current GPU, or else the CPU'})",
    )
    parser.add_argument(
        "--decoder",
        choices=("auto", "nvcomp", "host"),
        default="auto",
        help="where to decode (default: each stream where it finishes first)",
    )
    parser.add_argument(
        "--threads", type=positive, metavar="N", help="zarrjet's threads (default: one per core)"
    )


def add_encoder_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoder",
        choices=("auto", "nvcomp", "host"),
        default="auto",
        help="where to compress; only the host honours levels (default: the GPU where it can)",
    )


def add_scale_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--scale",
        type=float,
        default=1.0,
        metavar="FACTOR",
        help="shrink every dimension of the data by this factor, from 0.01 to 1",
    )


def make_context(arguments: argparse.Namespace) -> zj.Context:
    return zj.Context(device=arguments.device, decoder=arguments.decoder, threads=arguments.threads)
