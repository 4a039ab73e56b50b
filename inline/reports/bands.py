"""The bands that a study chose: as JSON, and as an assessment for the terminal and a page."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from inline.domain.finding import Finding
from inline.domain.names import listing
from inline.reports.assessment import Assessment
from inline.reports.figures import BLUE, GREY, Figure, axis
from inline.reports.spectra import by_thirds, spectra_with_their_spread
from models.bands.selection import Selection
from models.bands.spectra import Spectra
from models.estimation.figures import CLEAR_GAIN
from models.estimation.forms import Array

NEARLY_AS_GOOD = 1.1  # times the least error


@dataclass(frozen=True)
class BandStudy:
    spectra: Spectra
    width_nm: float
    selection: Selection

    @property
    def bands_nm(self) -> list[float]:
        return self.selection.choices[-1].bands_nm

    def to_json(self) -> dict[str, Any]:
        examples, selection = self.spectra.examples, self.selection
        counts = [
            {
                "count": len(choice.bands_nm),
                "bands_nm": choice.bands_nm,
                "error": choice.error,
                "evenly_spaced_nm": choice.evenly_spaced_nm,
                "evenly_spaced_error": choice.evenly_spaced_error,
                **({"wrong_pct": choice.wrong_pct} if choice.wrong_pct else {}),
                "bands_in_folds_nm": choice.bands_in_folds_nm,
                "errors_in_folds": choice.errors_in_folds,
            }
            for choice in selection.choices
        ]
        return {
            "bands_nm": self.bands_nm,
            "width_nm": self.width_nm,
            "target": self.spectra.target,
            "spectra": len(examples.values),
            "folds": len(selection.folds),
            "grouped_by": examples.grouped_by if selection.keeps_groups_whole else None,
            "error_is": "wrong_pct" if examples.has_classes else "rmse",
            "error": selection.choices[-1].error,
            "baseline_error": selection.baseline_error,
            "counts": counts,
        }

    def counts(self) -> list[dict[str, Any]]:
        """A row of a table for each."""
        return [
            {
                "count": len(choice.bands_nm),
                "bands (nm)": listing(choice.bands_nm),
                self._error_name: float(f"{choice.error:.3g}"),
                "the same, evenly spaced": float(f"{choice.evenly_spaced_error:.3g}"),
            }
            for choice in self.selection.choices
        ]

    def assessment(self) -> Assessment:
        choices = self.selection.choices
        classes = [{"class": name, "wrong (%)": round(pct, 2)} for name, pct in choices[-1].wrong_pct.items()]
        folds = zip(self.selection.folds, choices[-1].bands_in_folds_nm, choices[-1].errors_in_folds, strict=True)
        in_folds = [
            {"left out": self._held_out(held), "bands (nm)": listing(bands), self._error_name: float(f"{error:.3g}")}
            for held, bands, error in folds
        ]
        return Assessment(
            title="Choice of bands",
            findings=list(self._findings()),
            notes=list(self._notes()),
            tables={
                "The best bands for each count": self.counts(),
                "Each class": classes,
                "What each fold chose": in_folds,
            },
            plots={"Error against the number of bands": self._errors(), "Spectra, and the filters": self._filters()},
        )

    @property
    def _error_name(self) -> str:
        return "wrong (%)" if self.spectra.examples.has_classes else "RMSE"

    def _held_out(self, held: Array) -> str:
        groups = self.spectra.group_names
        if groups and self.selection.keeps_groups_whole:
            return listing(list(dict.fromkeys(np.array(groups)[held].tolist())), 3)
        return f"{held.sum()} spectra, from number {held.argmax() + 1}"

    def _findings(self) -> Iterator[Finding]:
        selection, target = self.selection, self.spectra.target
        error, guessing = selection.choices[-1].error, selection.baseline_error
        last = selection.choices[-1]
        if self.spectra.examples.has_classes:
            worst = max(last.wrong_pct, key=last.wrong_pct.__getitem__)
            how_well = (
                f"label {100 - error:.1f} % of the {'samples' if target else 'pixels'} right, averaged over the "
                f"classes, and {100 - last.wrong_pct[worst]:.1f} % of {worst}"
            )
        else:
            how_well = f"give {target} with an RMSE of {error:.3g}, where guessing gives {guessing:.3g}"
        is_useful = error < CLEAR_GAIN * guessing
        yield Finding(is_useful, f"The best filters, {self.width_nm:g} nm wide, lie at {listing(self.bands_nm)} nm.")
        yield Finding(is_useful, f"On what was left out, bands chosen in this way {how_well}.")
        least = min(choice.error for choice in selection.choices)
        enough = next(choice for choice in selection.choices if choice.error <= NEARLY_AS_GOOD * least)
        if not is_useful:
            more = "If one fold is far worse than the others, add samples like it. Otherwise try more or other bands."
            yield Finding(False, f"That is of no more use than guessing. {more}")
        elif len(enough.bands_nm) < len(self.bands_nm):
            yield Finding(True, f"Fewer do as well: {listing(enough.bands_nm)} nm.")
        if is_useful and last.evenly_spaced_error <= error:
            yield Finding(True, f"Evenly spaced bands do as well: {listing(last.evenly_spaced_nm)} nm.")
        if not selection.keeps_groups_whole:
            words = "Too few images or groups have every class to leave one out, so these figures flatter."
            yield Finding(False, f"{words} Add samples from another day.")

    def _notes(self) -> Iterator[str]:
        examples, folds = self.spectra.examples, len(self.selection.folds)
        words = (
            f"The figures are of {len(examples.values):,} spectra in {folds} folds, each with its own choice of bands."
        )
        grouped_by = (examples.grouped_by or "").replace("`", "") if self.selection.keeps_groups_whole else ""
        yield f"{words} Held out together: {grouped_by}." if grouped_by else words
        yield from (f"Left out: {why.replace('`', '')}." for why in self.spectra.left_out)
        yield f"To train with them, or to set up a station, give --bands {','.join(f'{nm:g}' for nm in self.bands_nm)}"

    def _errors(self) -> Figure:
        choices = self.selection.choices
        shared = {"x": [len(choice.bands_nm) for choice in choices], "mode": "lines+markers"}
        chosen = {"name": "Chosen", "y": [choice.error for choice in choices], "line": {"color": BLUE}}
        even = {"name": "Evenly spaced", "y": [choice.evenly_spaced_error for choice in choices]}
        layout = {
            "xaxis": axis("Number of bands") | {"dtick": 1},
            "yaxis": axis(f"Validated {self._error_name}") | {"rangemode": "tozero"},
            "showlegend": True,
        }
        return {"data": [shared | chosen, shared | even | {"line": {"color": GREY, "dash": "dot"}}], "layout": layout}

    def _filters(self) -> Figure:
        spectra, examples = self.spectra, self.spectra.examples
        targets = np.asarray(examples.targets)
        if examples.has_classes:
            by_class = {name: examples.values[targets == name] for name in dict.fromkeys(targets.tolist())}
        else:
            by_class = by_thirds(examples.values, targets, spectra.target or "")
        figure = spectra_with_their_spread(spectra.wavelengths_nm, by_class, spectra.colors)
        upright = {"type": "rect", "yref": "paper", "y0": 0, "y1": 1, "line": {"width": 0}, "layer": "below"}
        figure["layout"]["shapes"] = [
            upright | {"x0": nm - self.width_nm / 2, "x1": nm + self.width_nm / 2, "fillcolor": "#ffd54f"}
            for nm in self.bands_nm
        ]
        return figure
