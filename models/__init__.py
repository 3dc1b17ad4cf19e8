"""Pure computation: saliency, registration, fixations, prediction and statistics."""
