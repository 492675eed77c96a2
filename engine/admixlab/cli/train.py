"""Read and clean references once, and save them as a model for `infer --model`."""

import argparse
import logging

from admixlab.cli.options import add_settings, settings_from
from admixlab.cli.saving import wrote
from admixlab.cli.study import add_reference_options
from admixlab.core.settings.study import StudySettings
from admixlab.runtime.outputs import check_writable


def configure(parser: argparse.ArgumentParser) -> None:
    add_reference_options(parser, required=True)
    parser.add_argument(
        "--out",
        required=True,
        metavar="MODEL",
        help="The model file to write. It holds the references' haplotypes or genotypes.",
    )
    add_settings(parser, StudySettings, without=["no_references"])


def run(args: argparse.Namespace) -> None:
    from admixlab.ancestry.training import train
    from admixlab.io.run_summary import REFERENCES, reference_tables, summary_prefix
    from admixlab.io.writing import write_results

    prefix = summary_prefix(args.out)
    for path in (args.out, prefix + REFERENCES):
        check_writable(path)
    settings = settings_from(args, StudySettings)
    model = train(args.ref, args.labels, args.ancestry, args.map, args.exclude, **settings)
    model.save(args.out, args.words)
    written = [args.out, *write_results(prefix, reference_tables(model.report))]
    logging.getLogger(__name__).info(
        f"{model}, fingerprint {model.fingerprint}.\n{wrote(written)} {model.privacy}"
    )
