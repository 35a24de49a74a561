"""Usage: w2vjax train --corpus=PATH --output=DIR [--model=skipgram] [FLAGS]

Trains vectors or a classifier. The same command again resumes an interrupted run.
A flag's default is the one for the first model that has it; docs/models.md has each model's.
"""

import contextlib
import dataclasses

from absl import flags

from w2vjax.cli.corpus_flag import corpus_source, define_corpus_flag, refuse_arguments
from w2vjax.cli.flags import define_flags, given_flags
from w2vjax.cli.monitoring import Monitor, Monitoring
from w2vjax.cli.runtime import Cluster, cache_compilations, joined_cluster, reuse_freed_memory
from w2vjax.corpus import Reading
from w2vjax.corpus.reading import Keying, Labelling, Parsing
from w2vjax.errors import InputError
from w2vjax.models import MODELS, Classifier, NeuralLM
from w2vjax.options import Training
from w2vjax.recipes.train import train
from w2vjax.training import cluster

define_corpus_flag(__name__)
_OUTPUT = flags.DEFINE_string("output", None, "The folder for checkpoints and the finished run.")
_MODEL = flags.DEFINE_enum("model", "skipgram", list(MODELS), "What to train.")
_START_FROM = flags.DEFINE_string("start_from", None, "A saved run or vector file to go on from.")
define_flags(__name__, *MODELS.values(), Training, Reading, Labelling, Keying, Monitoring, Cluster)


def main(arguments: list[str]) -> None:
    refuse_arguments(arguments)
    source = corpus_source()
    if not _OUTPUT.value:
        raise InputError("Name the folder for the result with --output=DIR.")
    kind, given = MODELS[_MODEL.value], given_flags(*MODELS.values())
    if ignored := given.keys() - {field.name for field in dataclasses.fields(kind)}:
        raise InputError(f"--{min(ignored)} has no effect with --model={_MODEL.value}.")
    model = kind(**given)
    if ignored := given.keys() & model.unused().keys():  # Even at their defaults.
        raise InputError(f"--{min(ignored)} has no effect {model.unused()[min(ignored)]}.")
    cache_compilations()
    options = given_flags(Training, Labelling, Keying)
    if (ignored := options.keys() & {"label_column", "label_separator"}) and kind is not Classifier:
        raise InputError(f"--{min(ignored)} has no effect without --model=classifier.")
    monitoring = Monitoring(**given_flags(Monitoring))
    if monitoring.held_out is not None and not isinstance(model, NeuralLM):
        raise InputError(f"--held_out has no effect with --model={_MODEL.value}.")
    hosts = Cluster(**given_flags(Cluster))
    uses_xla = not model.has_kernel or "devices" in options or hosts.coordinator_address
    if uses_xla and "memory_limit" not in options:
        reuse_freed_memory()
    with contextlib.ExitStack() as job:
        job.enter_context(joined_cluster(hosts))
        if monitoring != Monitoring():
            with cluster.refusing_together():
                monitor = Monitor(monitoring, given_flags(Parsing))
                options["on_epoch"] = job.enter_context(contextlib.closing(monitor))
        train(source, model, output=_OUTPUT.value, start_from=_START_FROM.value, **options)
