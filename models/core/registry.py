"""Every step that a recipe can name: those built in, and those of other packages."""

from importlib.metadata import EntryPoint, entry_points

from models.core.errors import ModelError
from models.core.step import Step, StepSettings

GROUP = "inline.steps"

# Named, and not imported, so that a recipe loads only the libraries that it uses.
BUILT_IN = {
    "sort_pixels": "models.pixels.sort_pixels:SortPixels",
    "identify_product": "models.pixels.identify_product:IdentifyProduct",
    "tissue_shares": "models.pixels.tissue_shares:TissueShares",
    "foreign_patches": "models.pixels.foreign_patches:ForeignPatches",
    "color": "models.color.step:Color",
    "band_statistics": "models.features.bands:BandStatistics",
    "band_histograms": "models.features.bands:BandHistograms",
    "scale_space": "models.features.texture:ScaleSpace",
    "wavelets": "models.features.texture:Wavelets",
    "curvelets": "models.features.texture:Curvelets",
    "find_particles": "models.objects.particles:FindParticles",
    "find_colonies": "models.objects.colonies:FindColonies",
    "check_agar": "models.objects.agar:CheckAgar",
    "find_dendrites": "models.objects.dendrites:FindDendrites",
    "shape": "models.features.shape:Shape",
    "cooccurrence": "models.features.cooccurrence:Cooccurrence",
    "appearance": "models.features.appearance:Appearance",
    "skeleton": "models.features.skeleton:Skeleton",
    "deposit": "models.features.deposit:Deposit",
    "sieve": "models.sieving.step:Sieve",
    "dissect": "models.volumes.dissect:Dissect",
    "hounsfield_histogram": "models.volumes.histogram:HounsfieldHistogram",
    "movement": "models.motion.step:Movement",
    "estimate": "models.estimation.step:Estimate",
}


def step_named(name: str) -> type[Step]:
    if name in BUILT_IN:
        entry = EntryPoint(name, BUILT_IN[name], GROUP)
    elif name in (installed := entry_points(group=GROUP)).names:
        entry, *others = installed.select(name=name)
        if rivals := {other.value for other in others} - {entry.value}:
            raise ModelError(f"the step '{name}' is both {entry.value} and {min(rivals)}; uninstall one of them")
    else:
        known = ", ".join([*BUILT_IN, *installed.names])
        raise ModelError(f"the step '{name}' is unknown or not installed; there are {known}")
    try:
        kind = entry.load()
    except (ImportError, AttributeError) as error:
        raise ModelError(f"the step '{name}' is {entry.value}, which cannot be loaded: {error}") from None
    if not (isinstance(kind, type) and issubclass(kind, Step)):
        raise ModelError(f"the step '{name}' is {entry.value}, which is no Step, Describer or Finder")
    if issubclass(kind, StepSettings) and (taken := kind.model_fields.keys() & set(dir(Step))):
        raise ModelError(f"the step '{name}' has a setting '{min(taken)}', a name that every step uses; rename it")
    if not all(isinstance(names, tuple) for names in (kind.needs, kind.uses, kind.gives)):
        raise ModelError(f"`needs`, `uses` and `gives` of the step '{name}' must be tuples, such as (\"cube\",)")
    return kind
