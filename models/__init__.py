"""Pure computation: saliency, registration, fixations, prediction and statistics.

Weights are read from files. Nothing here downloads, writes a file, or opens a socket.

"The depth paper" and "the cue-combination paper" are the first and the second of docs/papers.md.
"""

import os
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .pipeline.inputs import Content
    from .saliency import Model

MODEL_NAMES = (
    *("fast", "deep"),
    *("itti", "gabor", "depth", "itti+gabor", "itti+depth", "gabor+depth"),
    *("m1", "m2", "m3", "m4", "m5", "m6"),
)


def load_model(name_or_path: str | os.PathLike[str] = "fast", content: Content = "photo") -> Model:
    """Return one of `MODEL_NAMES`, or the model in a file that `gazed train` wrote. Never downloads.

    `content` chooses between the weights for photographs and for pages, which `fast` and `deep` have.

    Raises:
        GazedError: if the model is unknown, its file is not valid, or `deep` has not been fetched.
    """
    from .saliency import Model
    from .saliency.weights import find_weights

    return Model(os.fspath(name_or_path), find_weights(os.fspath(name_or_path), content))
