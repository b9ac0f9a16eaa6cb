"""The option that chooses how pixels become vectors."""

import click

extractor_option = click.option(
    "--extractor",
    metavar="[VIEW=]NAME",
    multiple=True,
    help="What turns pixels into vectors: a hub model, a model's folder, or gabor, cdf97, zernike, haralick, gist, "
    "sift or classic (all six). Repeat it for several views. [default: facebook/dinov2-small]",
)
