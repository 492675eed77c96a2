"""Settings of figures: what they show, and their size on paper."""

import param

from admixlab.runtime.settings import Settings


class TrackSettings(Settings):
    painting = param.Selector(
        objects=["auto", "haplotypes", "ancestries", "copies"],
        doc="Tracks of each haplotype, of all the ancestries at once, or of the copies of one.",
    )
    unit = param.Selector(objects=["cM", "Mb"], doc="Of positions in tracks and karyograms.")


class FigureSettings(TrackSettings):
    chromosome = param.String(
        None, doc="That of the tracks (default: the first), or of the region (default: the best peak's)."
    )
    parameter = param.String("Log-likelihood", doc="The sampler's quantity to trace, as the page names it.")
    test = param.String("p", doc="The column of gwas to draw: p, p_joint, p_heterogeneity or p_NAME.")
    variant = param.String(None, doc="The id of the one to draw by ancestry (default: the lead variant).")


class PaperSettings(Settings):
    column = param.Selector(
        objects=["auto", "single", "double"], doc="The width: one column (89 mm) or two (183 mm)."
    )
    width = param.Number(None, bounds=(50, 500), doc="Another width, in mm.")
    height = param.Number(None, bounds=(25, 500), doc="In mm (default: what suits the figure).")
    font_size = param.Number(7, bounds=(4, 24), doc="In points. The titles of axes are one point larger.")
    dpi = param.Integer(600, bounds=(72, 1200), doc="Of a PNG, and of crowded points in an SVG or PDF.")
