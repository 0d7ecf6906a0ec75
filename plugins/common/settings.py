"""The settings that the common parts read."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal

from pydantic import Field

from runtime.api import AlgorithmSettings, Spaces

Width = Annotated[int, Field(ge=1, le=4096)]
SMALL_SIDE = 24


class EncodingSettings(AlgorithmSettings):
    """Of an `Encoder`, an `Mlp` and an `Optimiser`."""

    convolutions: tuple[tuple[Width, Width, Width], ...] = ((16, 3, 2), (16, 3, 2))
    """[channels, kernel, stride] of each layer of the image encoder."""
    batch_norm: bool = False
    """Batch normalisation after each convolution."""
    image_features: int = Field(default=50, ge=0, le=4096)
    """Width that the convolutions' output is projected to; 0 keeps it all."""
    shift: int = Field(default=2, ge=0, le=7)
    """Images are moved at random by up to this many pixels in training."""
    subsample: int = Field(default=2, ge=1, le=8)
    """The encoder looks at every n-th row and column. Shifts vary which ones."""
    standardise: bool = True
    """Normalise each image's contrast, and show its frames as differences."""
    emphasise: bool = False
    """In standardising, square each pixel's contrast: a tape then outweighs a floor's pattern."""
    unglare: bool = False
    """See each pixel against those around it: a line then outweighs what a glossy floor mirrors."""
    whole_image: bool = False
    """Crop nothing, leave half of each batch unshifted, and add each image's brightness."""
    moments: bool = False
    """Add where things stand out from a still background, and how they lie and move."""
    hidden: tuple[Width, ...] = Field(default=(128, 128), max_length=16)
    """Width of each hidden layer."""
    activation: Literal["relu", "tanh"] = "relu"
    """Of the hidden layers."""
    initialisation: Literal["fan_in", "xavier"] = "fan_in"
    """torch's usual weights, or Xavier's with biases of 0."""
    layer_norm: bool = True
    """Layer normalisation in the hidden layers."""
    bfloat16: bool = True
    """Train layers of 256 × 256 and more in bfloat16, on a CPU that has it: up to 4× faster."""
    optimiser: Literal["adam", "soap", "sgd"] = "adam"
    """SOAP learns more from each update than Adam, and takes longer. SGD has no momentum."""
    learning_rate: float = Field(default=1e-3, gt=0, le=1)
    """For every network."""
    max_gradient_norm: float = Field(default=0, ge=0)
    """A longer gradient is scaled down to this; 0 for no limit."""

    @staticmethod
    def encoder_for(spaces: Spaces) -> dict[str, Any]:
        """The defaults of the image encoder."""
        if spaces.car:  # its frames are small, as thin lines must be averaged and not skipped
            return {"shift": 1, "subsample": 1, "convolutions": ((16, 7, 7),), "unglare": True}
        if spaces.motors:
            return {"shift": 4, "convolutions": ((16, 7, 7),)}
        if not spaces.image:
            return {}
        # In a task that we know nothing of, any one pixel may be what matters.
        stride = 2 if max(spaces.image[1:]) <= SMALL_SIDE else 4
        layers = (16, stride + stride // 2, stride), (16, 3, 2)
        return {"whole_image": True, "subsample": 1, "convolutions": layers}


class NetworkSettings(EncodingSettings):
    """And of `Encoders` and target networks, for learning values from transitions."""

    sequence_steps: Literal[0] = 0
    """These algorithms learn from transitions."""
    reconstruction: float = Field(default=3.0, ge=0)
    """Weight of the loss for redrawing a thumbnail of the image from its features."""
    shared_encoder: bool = True
    """One encoder, trained by the critic alone, instead of one for each network and target."""
    tau: float = Field(default=0.02, gt=0, le=1)
    """How far target networks move towards the learned ones in an update."""
    encoder: Literal["plain", "vae"] = "plain"
    """With vae, the image's features are also the code of a variational autoencoder."""
    beta: float = Field(default=1e-3, ge=0)
    """The VAE's price of a nat in its code, in mean squared error."""
    vae_updates: int = Field(default=1000, ge=0)
    """With --replay-from, the VAE first makes this many updates alone, on those pictures."""

    @property
    def pretraining_updates(self) -> int:
        return self.vae_updates if self.encoder == "vae" else 0

    @classmethod
    def defaults_for(cls, spaces: Spaces) -> Mapping[str, Any]:
        if spaces.motors:  # robot time is dear, and a crash is never far ahead
            return {**cls.encoder_for(spaces), "gamma": 0.9, "updates_per_step": 4}
        if spaces.image:
            return {**cls.encoder_for(spaces), "reconstruction": 1}
        return {"gamma": 0.98, "n_step": 3, "updates_per_step": 1}
