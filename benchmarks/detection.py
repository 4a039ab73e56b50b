"""The chance of finding foreign matter, by material, shape and size. It lies anywhere in an uneven simulated box."""

from collections import Counter

from benchmarks.boxes import Trial, grade_all
from drivers.simulated.foreign import PLASTICS, Foreign
from drivers.simulated.products import PRODUCTS

SEED = 2026
MANY, FEW = 100, 20
# A title, and the shape, size and count.
ROWS = {
    "Piece, 25 mm": ("piece", 25, 1),
    "Piece, 15 mm": ("piece", 15, 1),
    "Piece, 10 mm": ("piece", 10, 1),
    "Strip, 3 x 100 mm": ("strip", 3, 1),
    "Strip, 2 x 100 mm": ("strip", 2, 1),
    "Ten crumbs, 5 mm": ("crumbs", 5, 10),
    "Ten crumbs, 3 mm": ("crumbs", 3, 10),
}
IN_A_CORNER = "Piece, 15 mm, in a corner"
# Where the floor shows through gaps, and dull plastic looks like it. A title, and the size and brightness.
ON_A_SHALLOW_FILL = {
    "Piece, 15 mm, on a shallow fill": (15, 1.0),
    "Dull piece, 60 mm, on a shallow fill": (60, 0.6),
    "Dull piece, 15 mm, on a shallow fill": (15, 0.6),
}
SHALLOW_MM, ANY_MM = (20, 40), (20, 140)
CORNERS_MM = [(-400, -400), (400, -400), (400, 400), (-400, 400)]  # pushed in until it fits


def boxes_of(foreign):
    """The finds that the station must never miss get more boxes."""
    if foreign.shape == "piece":
        return MANY if foreign.size_mm == 15 else FEW
    is_blue = foreign.material == "blue plastic"
    return MANY if is_blue and (foreign.shape, foreign.size_mm) in (("strip", 3), ("crumbs", 5)) else FEW


def main():
    cells = {}
    for material in PLASTICS:
        for title, form in ROWS.items():
            cells[title, material] = boxes_of(foreign := Foreign(material, *form)) * [foreign]
        cells[IN_A_CORNER, material] = FEW // 4 * [Foreign(material, "piece", 15, 1, place) for place in CORNERS_MM]
    for material in PLASTICS:
        for title, (size_mm, brightness) in ON_A_SHALLOW_FILL.items():
            cells[title, material] = FEW * [Foreign(material, "piece", size_mm, brightness=brightness)]
    products = list(PRODUCTS)
    fills_mm = {cell: SHALLOW_MM if cell[0] in ON_A_SHALLOW_FILL else ANY_MM for cell in cells}
    trials = {
        Trial((SEED, series, number), products[number % len(products)], foreign=foreign, fill_mm=fills_mm[cell]): cell
        for series, (cell, kinds) in enumerate(cells.items())
        for number, foreign in enumerate(kinds)
    }
    outcomes = grade_all(trials)
    stopped = Counter(trials[box.trial] for box in outcomes if box.code.verdict != "pass")
    print("| Foreign matter | " + " | ".join(PLASTICS) + " |")
    for title in (*ROWS, IN_A_CORNER, *ON_A_SHALLOW_FILL):
        figures = (f"{stopped[title, material]} of {len(cells[title, material])}" for material in PLASTICS)
        print(f"| {title} | {' | '.join(figures)} |")
    print("reasons:", dict(Counter(box.code.name for box in outcomes)))


if __name__ == "__main__":
    main()
