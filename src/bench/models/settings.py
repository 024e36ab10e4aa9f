"""The settings that many models have, each as a type with its bounds and its description."""

from typing import Annotated

from pydantic import Field

from bench.blocks.sampling import NegativeSide

EmbeddingSize = Annotated[int, Field(ge=1, description="The width of the vectors of users and targets.")]
HiddenSize = Annotated[int, Field(ge=1, description="The width of a hidden layer.")]
Epochs = Annotated[int, Field(ge=1, description="The most epochs that are run.")]
Patience = Annotated[
    int | None, Field(ge=1, description="Training stops after this many validations in a row without a better one.")
]
ValidateEvery = Annotated[int, Field(ge=1, description="The number of epochs between two validations.")]
BatchSize = Annotated[int, Field(ge=1, description="The number of training examples in one step.")]
LearningRate = Annotated[float, Field(gt=0, description="The optimiser's step size.")]
WeightDecay = Annotated[
    float, Field(ge=0, description="The weight of half the parameters' squared norm, which is added to the loss.")
]
Temperature = Annotated[float, Field(gt=0, description="The contrastive loss divides its similarities by this.")]
NegativeCount = Annotated[int, Field(ge=1, description="The number of negatives for each training pair.")]
NegativesAmong = Annotated[
    NegativeSide,
    Field(description="Negatives are `targets`, or the `others` that targets are paired with."),
]
CheckNegatives = Annotated[bool, Field(description="Whether a negative is kept from forming a training pair.")]
