"""The content encoder of SEMCo and Content ELSA."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from bench.blocks.content import ContentConfig, ContentInput
from bench.data.split import TrainingData


class ContentEncoder(nn.Module):
    """A linear layer on content, batch normalisation, ReLU, and a linear output.

    The batch of the normalisation is always all warm targets, so no cold target changes another's vector.
    """

    def __init__(self, data: TrainingData, config: ContentConfig, hidden_size: int, size: int) -> None:
        super().__init__()
        values = config.content_rows(data.content, data.content.tfidf)
        self.content, self.warm_content = ContentInput(values), ContentInput(values[data.warm])
        # The first layer has no bias, since the normalisation would cancel it.
        self.weight = nn.Parameter(nn.Linear(self.content.width, hidden_size).weight.detach().T.contiguous())
        self.scale, self.shift = nn.Parameter(torch.ones(hidden_size)), nn.Parameter(torch.zeros(hidden_size))
        self.output = nn.Linear(hidden_size, size)

    def of_warm(self) -> Tensor:
        """The (warm targets, size) vectors, for training."""
        hidden = self.warm_content.all_times(self.weight)
        return self.output(functional.batch_norm(hidden, None, None, self.scale, self.shift, training=True).relu_())

    @torch.no_grad()
    def of_all(self) -> Tensor:
        """The (targets, size) vectors, for scoring. They are normalised by the statistics of the warm targets."""
        variance, mean = torch.var_mean(self.warm_content.all_times(self.weight), 0, correction=0)
        hidden = self.content.all_times(self.weight)
        return self.output(functional.batch_norm(hidden, mean, variance, self.scale, self.shift).relu_())
