"""The products that the simulated plant packs, and those that it never trains on."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Cut:
    """A kind of piece: a core, and caps of other tissues along its long side, outermost last."""

    core: str
    caps: tuple[tuple[str, float], ...] = ()  # tissue, and its share of the piece's width
    length_mm: float = 85.0
    width_mm: float = 55.0


@dataclass(frozen=True)
class Product:
    cuts: tuple[Cut, ...]  # laid in turn
    fatness: tuple[float, float]  # range, from box to box, of the share of meat that is seamed with fat


_TRIM = Cut("meat")
_RIB = Cut("meat", (("red bone", 0.35), ("cartilage", 0.15)), 130, 50)
_LEG_BONE = Cut("white bone", (("cartilage", 0.15), ("meat", 0.25)), 150, 50)
PRODUCTS = {
    "lean trim": Product((_TRIM,), (0.06, 0.20)),
    "fat trim": Product((_TRIM,), (0.33, 0.47)),
    "belly": Product((Cut("meat", (("fat", 0.25), ("rind", 0.3)), 140, 60),), (0.1, 0.2)),
    "ribs": Product((_RIB,), (0.05, 0.15)),
    "leg bones": Product((_LEG_BONE,), (0.1, 0.25)),
}
# Kept out of training, to test what the station does with a product that it has never seen.
STRANGERS = {
    "liver": Product((Cut("liver", length_mm=120, width_mm=80),), (0, 0)),
    "back fat": Product((Cut("fat", (("meat", 0.1),), 120, 60),), (0.2, 0.3)),
    "rind strips": Product((Cut("rind", (("fat", 0.3),), 150, 40),), (0, 0)),
    "mixed bones": Product((_RIB, _LEG_BONE), (0.05, 0.2)),
}
