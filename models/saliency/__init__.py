"""Saliency models. Get one with `gazed.models.load_model`."""

from .model import Model

__all__ = ["Model"]
