"""CCFCRec (Zhou, Zhang and Yang, WWW 2023): content is contrasted with the id vectors of co-occurring targets."""

from collections.abc import Iterator

import torch
from pydantic import Field
from scipy.sparse import csr_array
from torch import Generator, Tensor, nn

from bench.blocks.content import DenseContentConfig
from bench.blocks.losses import Losses, bpr, first_is_right
from bench.blocks.sampling import Examples, Negatives, NegativeSide, batches, positives
from bench.blocks.sparse import Sparse, sampled_dots
from bench.blocks.tensors import constant, rows, unit, xavier_table
from bench.citation import cite
from bench.data.matrices import binary, keep_columns
from bench.data.split import TrainingData
from bench.models.base import Scorer
from bench.models.network import Network
from bench.models.settings import BatchSize, EmbeddingSize, Epochs, LearningRate, Patience, Temperature
from bench.tuning.space import Between


class CCFCRecConfig(DenseContentConfig):
    embedding_size: EmbeddingSize = 256
    epochs: Epochs = 100
    patience: Patience = None
    batch_size: BatchSize = 1024
    learning_rate: LearningRate = 1e-4
    weight_decay: float = Field(0.1, ge=0)
    """The losses are summed over the batch, so this goes with `batch_size`."""
    positives: int = Field(5, ge=1)
    """The number of a user's other targets with which a pair's content is contrasted."""
    negatives: int = Field(40, ge=1)
    """The number of negative targets for each positive one of the contrastive loss."""
    contrast_weight: float = Field(0.6, ge=0, le=1)
    """The contrastive loss's share of the loss. The ranking terms have the rest."""
    temperature: Temperature = 0.1
    negatives_among: NegativeSide = "others"
    """The side from which the ranking terms draw their negative. The authors draw users."""
    redraw_negatives: bool = False
    """Whether that negative is drawn in every epoch, and not once before training."""
    weigh_attributes: bool = False
    """Whether the attention on a word or an item is multiplied by its tf-idf."""


class CCFCRec(Network):
    name = "ccfcrec"
    title = "CCFCRec"
    summary = "A content network is contrasted with the id vectors of targets that share users."
    citation = cite(
        "zhou2023ccfcrec",
        "Zhou, Zhihui; Zhang, Lilin; Yang, Ning",
        "Contrastive Collaborative Filtering for Cold-Start Item Recommendation",
        "WWW",
        2023,
    )
    Config = CCFCRecConfig
    core_hours = 1.5
    space = {
        "embedding_size": [32, 64, 128, 256],
        "learning_rate": Between(5e-5, 3e-3),
        "weight_decay": Between(1e-4, 1),
        "contrast_weight": Between(0.1, 0.9, log=False),
    }
    demo_settings = {**Network.demo_settings, "negatives": 8, "positives": 2}
    config: CCFCRecConfig

    def __init__(self, config: CCFCRecConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        size, content = config.embedding_size, data.content
        self.pairs, self.examples = Sparse(data.pairs), Examples(data, config.negatives_among)
        self.negatives = Negatives(data.pairs, data.warm.nonzero()[0])
        self.rivals = nn.Buffer(torch.zeros(len(self.examples), 2, dtype=torch.long))
        self.user_table = xavier_table(data.n_users, size, gaussian=True)
        self.target_table = xavier_table(data.n_targets, size, gaussian=True)
        # Attributes are a bundle's items or an item's words. Dense content takes the place of the paper's image.
        held = csr_array((data.n_targets, 1)) if content.kind == "vectors" else binary(content.values)
        if content.kind == "features":  # every target has every dimension of a vector, so those are no attributes
            held = keep_columns(held, ~content.source()[1].in_vectors)
        if config.weigh_attributes and content.kind != "vectors":
            held = csr_array(held.multiply(content.tfidf))
        self.attributes = Sparse(held)
        self.attribute_table = xavier_table(self.attributes.n_columns, size, gaussian=True)
        self.attribute_logit = nn.Linear(size, 1)
        self.dense = constant(config.dense_rows(content, content.dense))
        has_image = content.kind != "items" or config.content_form != "authors"
        self.projection = xavier_table(self.dense.shape[1], size, gaussian=True) if has_image else None
        width = size if self.projection is None else 2 * size
        self.network = nn.Sequential(nn.Linear(width, size), nn.LeakyReLU(), nn.Linear(size, size))

    def solve(self, generator: Generator) -> None:
        """Draw each pair's negative, and store it after the pair's own id on that side."""
        everything = torch.arange(len(self.examples), device=generator.device)
        self.rivals.copy_(self.examples.draw(everything, 1, generator)[0 if self.examples.draws_users else 1])

    def summed_up(self, targets: Tensor) -> Tensor:
        """The attribute vectors of each target, weighted by a softmax over those that it has; zero if it has none."""
        held = self.attributes.take(targets)
        distinct, positions = held.columns.unique(return_inverse=True)
        vectors = rows(self.attribute_table, distinct)
        weights = self.attribute_logit(vectors).clamp(-30, 30).exp()
        sums = held._replace(columns=positions).times(torch.cat([weights, weights * vectors], 1))
        return sums[:, 1:] / sums[:, :1].clamp(min=1e-15)

    def content_vectors(self, targets: Tensor) -> Tensor:
        summary = self.summed_up(targets)
        return self.network(
            summary if self.projection is None else torch.cat([summary, self.dense[targets] @ self.projection], 1)
        )

    def losses(self, users: Tensor, targets: Tensor, candidates: Tensor) -> Losses:
        """`users` and `targets` broadcast to (n, 2), with the negative second.

        `candidates` is (n, 1 + positives, 1 + negatives). In each group of them the right answer is first, and the
        first group's is the pair's own target.
        """
        config, content = self.config, self.content_vectors(targets.flatten()).unflatten(0, targets.shape)
        cosines = sampled_dots(unit(content[:, 0]), unit(self.target_table), candidates.flatten(1))
        terms = first_is_right(cosines.view(candidates.shape) / config.temperature)
        contrast = (terms[:, 0] + terms[:, 1:].mean(1)).sum()
        people = rows(self.user_table, users)
        by_id, by_content = ((people * side).sum(-1) for side in (rows(self.target_table, targets), content))
        ranking = (bpr(by_id) + bpr(by_content)).sum()
        return {"loss": ranking.lerp(contrast, config.contrast_weight), "contrast": contrast, "bpr": ranking}

    def epoch_losses(self, epoch: int, generator: Generator) -> Iterator[Losses]:
        config, groups = self.config, 1 + self.config.positives
        if config.redraw_negatives:
            self.solve(generator)
        for batch in batches(len(self.examples), config.batch_size, generator):
            users, targets = self.examples.users[batch], self.examples.targets[batch]
            right = torch.cat([targets[:, None], positives(self.pairs, users, config.positives, generator)], 1)
            wrong = self.negatives.draw(users, groups * config.negatives, generator).unflatten(1, (groups, -1))
            yield self.losses(
                *self.examples.beside(batch, self.rivals[batch, 1:]), torch.cat([right[..., None], wrong], 2)
            )

    def scorer(self) -> Scorer:
        return self.inner_products(self.user_table, self.content_vectors(self.target_ids))
