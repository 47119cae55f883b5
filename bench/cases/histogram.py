"""bincount and histc."""

from collections.abc import Callable, Iterator

import torch
from torch import Tensor

import segops

from ..shim import Shim
from . import data
from .case import Case, Peers, Recipe, compiled, recipe

TYPE_NAMES = {torch.uint8: "u8", torch.int32: "i32", torch.int64: "i64", torch.float32: "f32"}
CUB_MOST_BINS = 65536


def cub(shim: Shim, x: Tensor, bins: int) -> Peers:
    if bins > CUB_MOST_BINS:
        return {}
    out = torch.empty(bins, dtype=torch.int32)
    name, n = "cub_hist_" + TYPE_NAMES[x.dtype], x.numel()
    return {"cub": lambda: shim.call(name, x, n, bins, out)}


def bincount(shim: Shim, make: Callable[[], Tensor], bins: int, weighted: bool = False) -> Case:
    x = make()
    weights = torch.rand(len(x)) if weighted else None
    peers: Peers = {"torch": lambda: torch.bincount(x, weights, bins)}
    if not weighted:
        peers |= cub(shim, x, bins)
    if x.dtype != torch.uint8:
        terms = torch.ones(1, dtype=torch.int64).expand(len(x)) if weights is None else weights
        peers["index_add"] = lambda: terms.new_zeros(bins).index_add_(0, x, terms)
        if "cub" not in peers:  # only there, to keep the compiles few
            peers["compiled"] = compiled(peers["index_add"])
    return Case(
        reads=x.nbytes + (0 if weights is None else weights.nbytes),
        writes=bins * 8,
        ours=lambda: segops.bincount(x, weights, length=bins),
        expected=lambda: torch.bincount(x, None if weights is None else weights.double(), bins),
        peers=peers,
        tolerance=1e-5 if weighted else 0,
    )


def exact_histc(x: Tensor, bins: int, lo: Tensor | int, hi: Tensor | int) -> Tensor:
    """For data within the range. torch.histc counts in the input's type, which rounds."""
    scaled = (x - lo) * bins
    index = (scaled / (hi - lo)).long() if x.is_floating_point() else scaled // (hi - lo)
    return torch.bincount(index.clamp(max=bins - 1), minlength=bins)


def histc(shim: Shim, make: Callable[[], Tensor], bins: int) -> Case:
    x = make()
    hi = 1 if x.is_floating_point() else bins
    return Case(
        reads=x.nbytes,
        writes=bins * 8,
        ours=lambda: segops.histc(x, bins, 0, hi),
        expected=lambda: exact_histc(x, bins, 0, hi),
        peers={"torch": lambda: torch.histc(x, bins, 0, hi), **cub(shim, x, bins)},
    )


# The drop-in forms must read x once more, to find its range.
def auto_bincount(shim: Shim, n: int, bins: int) -> Case:
    x = data.uniform(n, bins)
    return Case(2 * x.nbytes, 0, lambda: segops.bincount(x), x.bincount, {"torch": x.bincount})


def auto_histc(shim: Shim, n: int, bins: int) -> Case:
    x = torch.randn(n)
    return Case(
        reads=2 * x.nbytes,
        writes=0,
        ours=lambda: segops.histc(x, bins),
        expected=lambda: exact_histc(x, bins, x.min(), x.max()),
        peers={"torch": lambda: torch.histc(x, bins)},
    )


def integers(
    n: int, k: int, dtype: torch.dtype = torch.int64, draw: data.Distribution = data.uniform
) -> Callable[[], Tensor]:
    return lambda: draw(n, k).to(dtype)


def fractions(n: int, scale: float) -> Callable[[], Tensor]:
    return lambda: torch.rand(n) * scale


def table_cases() -> Iterator[tuple[str, Recipe]]:
    for log in (20, 26):
        for bins, few in ((80, 1), (500, 5), (2048, 20)):
            for spread, used, scale in (("wide", bins, 1), ("narrow", few, 0.01)):
                tail, n = f"2^{log} {bins} {spread}", 1 << log
                yield f"table/bincount {tail}", recipe(bincount, integers(n, used), bins)
                yield f"table/histc_f32 {tail}", recipe(histc, fractions(n, scale), bins)
                yield f"table/histc_i64 {tail}", recipe(histc, integers(n, used), bins)


SPREADS: dict[str, data.Distribution] = {
    "uniform": data.uniform,
    "unaligned": data.uniform,  # and of odd length
    "sorted": data.ascending,
    "runs": data.runs,
    "zipf": data.zipf,
    "bell": data.bell,
    "constant": data.constant,
}


def spread_data(spread: str, n: int, bins: int, dtype: torch.dtype) -> Callable[[], Tensor]:
    def make() -> Tensor:
        x = SPREADS[spread](n, bins)
        x = (x + 0.5) / bins if dtype.is_floating_point else x
        return x.to(dtype)[1 if spread == "unaligned" else 0 :]

    return make


def spread_cases() -> Iterator[tuple[str, Recipe]]:
    families = [("bincount", torch.int32, 25, bins) for bins in (2, 4096, 50257, 10**6, 10**7)]
    families += [("bincount", torch.uint8, 26, 256), ("histc", torch.float32, 25, 1000)]
    families += [("bincount weighted", torch.int32, 24, 500)]
    for op, dtype, log, bins in families:
        for spread in SPREADS:
            make = spread_data(spread, 1 << log, bins, dtype)
            yield (
                f"spread/{op} {TYPE_NAMES[dtype]} 2^{log} {bins} {spread}",
                recipe(histc, make, bins)
                if op == "histc"
                else recipe(bincount, make, bins, weighted="weighted" in op),
            )


def vocabulary_cases() -> Iterator[tuple[str, Recipe]]:
    for dtype, log in ((torch.int32, 25), (torch.int32, 26), (torch.int64, 25)):
        for bins in (100277, 151936, 200019, 256000):
            yield (
                f"vocabulary/bincount {TYPE_NAMES[dtype]} 2^{log} {bins} zipf",
                recipe(bincount, integers(1 << log, bins, dtype, data.zipf), bins),
            )


CASES = dict(table_cases()) | {
    "more/bincount u8 2^28 256": recipe(bincount, integers(2**28, 256, torch.uint8), 256),
    "more/bincount i32 2^26 50257 zipf": recipe(
        bincount, integers(2**26, 50257, torch.int32, data.zipf), 50257
    ),
    "more/bincount i32 2^26 2^20 wide": recipe(
        bincount, integers(2**26, 2**20, torch.int32), 2**20
    ),
    "more/bincount weighted 2^26 500": recipe(bincount, integers(2**26, 500), 500, weighted=True),
    "more/bincount auto 2^26 500": recipe(auto_bincount, 2**26, 500),
    "more/histc auto 2^26 100": recipe(auto_histc, 2**26, 100),
    "bins/bincount i32 2^26 2^22 wide": recipe(
        bincount, integers(2**26, 2**22, torch.int32), 2**22
    ),
    "bins/bincount i32 2^26 10^7 wide": recipe(
        bincount, integers(2**26, 10**7, torch.int32), 10**7
    ),
    "bins/bincount i64 2^26 2449029 zipf": recipe(
        bincount, integers(2**26, 2449029, draw=data.mild_zipf), 2449029
    ),
    "bins/bincount i32 2^25 10^6 zipf": recipe(
        bincount, integers(2**25, 10**6, torch.int32, data.zipf), 10**6
    ),
    **dict(vocabulary_cases()),
    **dict(spread_cases()),
    "small/bincount 1000 10": recipe(bincount, integers(1000, 10), 10),
    "small/bincount weighted 1000 10": recipe(bincount, integers(1000, 10), 10, weighted=True),
    "small/bincount auto 1000 10": recipe(auto_bincount, 1000, 10),
    "small/histc_f32 1000 100": recipe(histc, fractions(1000, 1), 100),
    "small/histc auto 1000 100": recipe(auto_histc, 1000, 100),
}
