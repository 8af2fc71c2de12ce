"""Durations, sizes and counters as the command line and the benchmark print them."""


def format_duration(ms: float) -> str:
    return f"{1e3 * ms:.0f} us" if ms < 1 else f"{ms:.1f} ms"


def format_size(size: float) -> str:
    if size < 1e3:
        return f"{size:.0f} B"
    if size < 1e6:
        return f"{size / 1e3:.0f} kB"
    if size < 1e10:
        return f"{size / 1e6:.{1 if size < 1e8 else 0}f} MB"
    if size < 1e13:
        return f"{size / 1e9:.1f} GB"
    return f"{size / 1e12:.1f} TB"


def decode_side(stats: dict[str, int]) -> str:
    return _side(stats["bytes_decoded_gpu"], stats["bytes_decoded_cpu"])


def encode_side(stats: dict[str, int]) -> str:
    return _side(stats["bytes_encoded_gpu"], stats["bytes_encoded_cpu"])


def _side(gpu: int, host: int) -> str:
    if gpu and host:
        return f"GPU {min(max(round(100 * gpu / (gpu + host)), 1), 99)}%"
    return "GPU" if gpu else "host" if host else "-"
