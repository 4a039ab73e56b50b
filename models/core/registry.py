"""Every step that a recipe can name: those built in, and those of other packages."""

from importlib.metadata import EntryPoint, entry_points
from typing import Any

from models.core.errors import ModelError

GROUP = "inline.steps"

# Named, and not imported, so that a recipe loads only the libraries that it uses.
BUILT_IN = {
    "sort_pixels": "models.pixels.sort_pixels:SortPixels",
    "identify_product": "models.pixels.identify_product:IdentifyProduct",
    "tissue_shares": "models.pixels.tissue_shares:TissueShares",
    "foreign_patches": "models.pixels.foreign_patches:ForeignPatches",
    "band_statistics": "models.features.bands:BandStatistics",
    "band_histograms": "models.features.bands:BandHistograms",
    "scale_space": "models.features.texture:ScaleSpace",
    "wavelets": "models.features.texture:Wavelets",
    "curvelets": "models.features.texture:Curvelets",
    "find_particles": "models.objects.particles:FindParticles",
    "find_colonies": "models.objects.colonies:FindColonies",
    "find_dendrites": "models.objects.dendrites:FindDendrites",
    "shape": "models.features.shape:Shape",
    "cooccurrence": "models.features.cooccurrence:Cooccurrence",
    "appearance": "models.features.appearance:Appearance",
    "skeleton": "models.features.skeleton:Skeleton",
    "deposit": "models.features.deposit:Deposit",
}


def step_named(name: str) -> Any:
    if name in BUILT_IN:
        return EntryPoint(name, BUILT_IN[name], GROUP).load()
    installed = entry_points(group=GROUP)
    if name not in installed.names:
        raise ModelError(
            f"the step '{name}' is unknown or not installed; there are {', '.join([*BUILT_IN, *installed.names])}"
        )
    return installed[name].load()
