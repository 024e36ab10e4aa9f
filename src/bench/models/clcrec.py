"""CLCRec (Wei et al., ACM Multimedia 2021): contrastive losses tie users, id vectors and encoded content together."""

from collections.abc import Iterator

import torch
from pydantic import Field
from torch import Generator, Tensor, nn

from bench.blocks.content import ContentConfig, ContentInput, ContentLinear
from bench.blocks.losses import Losses, first_is_right
from bench.blocks.sampling import Examples, NegativeSide, batches
from bench.blocks.sparse import sampled_dots
from bench.blocks.tensors import integers, rows, unit, xavier_table
from bench.citation import cite
from bench.data.split import TrainingData
from bench.models.base import Scorer
from bench.models.network import Network
from bench.models.settings import (
    BatchSize,
    EmbeddingSize,
    Epochs,
    HiddenSize,
    LearningRate,
    NegativeCount,
    Patience,
    Temperature,
)
from bench.tuning.space import Between


class CLCRecConfig(ContentConfig):
    embedding_size: EmbeddingSize = 64
    hidden_size: HiddenSize = 256
    epochs: Epochs = 1000
    patience: Patience = 7
    batch_size: BatchSize = 256
    learning_rate: LearningRate = 1e-3
    negatives: NegativeCount = 128
    negatives_among: NegativeSide = "targets"
    """The side of the user-item term's negatives. Where users are cold it is `others`, which are then the items."""
    content_weight: float = Field(0.5, ge=0, le=1)
    """Lambda: the item-content term's share of the loss."""
    temperature: Temperature = 2.0
    norm_weight: float = Field(0.1, ge=0)
    """Eta, on the mean norms, which are not squared."""
    replacement: float = Field(0.5, ge=0, le=1)
    """Rho: draws per candidate slot, with replacement, of slots that read the content vector."""


class CLCRec(Network):
    name = "clcrec"
    title = "CLCRec"
    summary = "Contrastive learning aligns a target's content vector with its collaborative one."
    citation = cite(
        "wei2021clcrec",
        "Wei, Yinwei; Wang, Xiang; Li, Qi; Nie, Liqiang; Li, Yan; Li, Xuanping; Chua, Tat-Seng",
        "Contrastive Learning for Cold-Start Recommendation",
        "ACM Multimedia",
        2021,
    )
    Config = CLCRecConfig
    core_hours = 10.0
    space = {
        "embedding_size": [32, 64, 128, 256],
        "learning_rate": Between(3e-4, 1e-2),
        "temperature": Between(0.05, 8),
        "norm_weight": Between(1e-4, 1),
        "content_weight": Between(0.1, 0.9, log=False),
    }
    demo_settings = {
        **Network.demo_settings,
        "hidden_size": 32,
        "negatives": 16,
        "norm_weight": 0.001,
        "temperature": 1,
    }
    config: CLCRecConfig

    def __init__(self, config: CLCRecConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        self.examples, content = Examples(data, "targets"), ContentInput.of(data.content, config, unit_length=True)
        self.rivals = Examples(data, "others") if config.negatives_among == "others" else None
        table = xavier_table(data.n_users + data.n_targets, config.embedding_size, gaussian=True).detach()
        self.user_table, self.target_table = (nn.Parameter(part.clone()) for part in table.tensor_split([data.n_users]))
        # torch's default for a linear layer, as in the authors' code.
        first = ContentLinear(content, config.hidden_size, lambda n, m: torch.empty(n, m).uniform_(-(n**-0.5), n**-0.5))
        self.encoder = nn.Sequential(first, nn.LeakyReLU(0.01), nn.Linear(config.hidden_size, config.embedding_size))

    def losses(self, users: Tensor, candidates: Tensor, replaced: Tensor) -> Losses:
        """`candidates` and the mask `replaced` are (n, 1 + negatives), with the positive first.

        `users` is (n,), or has that shape too, with negatives against which the positive target is then ranked.
        """
        config, (distinct, slots) = self.config, candidates.unique(return_inverse=True)
        ids, encoded = rows(self.target_table, distinct), self.encoder(distinct)
        cosines = sampled_dots(unit(rows(ids, slots[:, 0])), unit(encoded), slots)
        both, read = torch.cat([ids, encoded]), slots + len(distinct) * replaced
        if users.ndim == 1:
            user = rows(self.user_table, users)
            products, user_norms = sampled_dots(user, both, read), user.norm(dim=1)
        else:
            products = sampled_dots(rows(both, read[:, 0]), self.user_table, users)
            user_norms = rows(self.user_table.norm(dim=1), users)
        content, ranking = (first_is_right(logits / config.temperature).mean() for logits in (cosines, products))
        norms = (user_norms.mean() + rows(ids.norm(dim=1), slots).mean()) / 2
        loss = ranking.lerp(content, config.content_weight) + config.norm_weight * norms
        return {"loss": loss, "item_content": content, "user_item": ranking}

    def epoch_losses(self, epoch: int, generator: Generator) -> Iterator[Losses]:
        config = self.config
        for batch in batches(len(self.examples), config.batch_size, generator):
            users, candidates = self.examples.draw(batch, config.negatives, generator)
            replaced, slots = torch.zeros_like(candidates, dtype=torch.bool), candidates.numel()
            replaced.view(-1)[integers(slots, (int(config.replacement * slots),), generator)] = True
            users = self.rivals.draw(batch, config.negatives, generator)[0] if self.rivals else users[:, 0]
            yield self.losses(users, candidates, replaced)

    def scorer(self) -> Scorer:
        targets = torch.where(self.warm[:, None], self.target_table, self.encoder(self.target_ids))
        return self.inner_products(self.user_table, targets)
