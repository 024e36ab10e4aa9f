"""DisCo (Bui et al., WWW Companion 2025): a guided diffusion model generates a bundle, and real ones are matched to it.

The defaults are the authors' released code, from which the published numbers come. `disco-paper` is the printed
equations. Equation numbers are the paper's. Each method named `plain_...` states them on whole dense arrays, and a test
holds the fast path below it to the same values and gradients.
"""

import math
from collections.abc import Iterator
from functools import partial
from typing import Literal, Self

import torch
from pydantic import Field, model_validator
from torch import Generator, Tensor, nn

from bench import citation as papers
from bench.blocks.decoder import decoder_loss, wide_array
from bench.blocks.diffusion import Schedule, encoded_noise
from bench.blocks.graph import Graph
from bench.blocks.losses import Losses
from bench.blocks.optimizers import adam
from bench.blocks.sampling import batches, positives
from bench.blocks.sparse import Sparse, SparseRows
from bench.blocks.tensors import integers, normal, rows, unit, xavier_linear, xavier_table
from bench.data.matrices import binary
from bench.data.split import TrainingData
from bench.models.base import Preset, Scorer, Stage
from bench.models.network import Network
from bench.models.settings import BatchSize, EmbeddingSize, Epochs, LearningRate, Patience, ValidateEvery
from bench.schema import Schema
from bench.tuning.space import Between

#: Where whole bundles are formed, as noise or as output, this many are at a time.
CHUNK_ROWS = 256


class DisCoConfig(Schema):
    embedding_size: EmbeddingSize = 128
    epochs: Epochs = 50
    keep: Literal["best", "last"] = "last"
    """Whether to keep the epoch with the best validation value, or the last one."""
    patience: Patience = None
    batch_size: BatchSize = 2048
    subsample: int | None = Field(None, ge=1)
    """Use this many examples of each batch, with the summed KL term scaled up to the whole batch."""
    learning_rate: LearningRate = 1e-3
    graph_layers: int = Field(2, ge=0)
    """The number of propagation layers on the user-item graph."""
    attention_layers: int = Field(2, ge=0)
    """The number of self-attention layers that disentangle a user's interests."""
    chunks: int = Field(4, ge=1)
    """The number of parts into which a user's vector is cut for the attention."""
    heads: int = Field(2, ge=1)
    """The number of attention heads."""
    steps: int = Field(100, ge=1)
    """The diffusion steps T."""
    validation_steps: int = Field(4, ge=1)
    """Sampler steps for validation. Test scores use all T."""
    validate_every: ValidateEvery = 5
    beta_start: float = Field(1e-5, gt=0, lt=1)
    """The variance of the noise at the first diffusion step."""
    beta_end: float = Field(0.2, gt=0, lt=1)
    """The variance of the noise at the last diffusion step."""
    kl_weight: float = Field(1.0, ge=0)
    """The weight of the divergence between the generated bundle and the guidance."""
    guidance: Literal["items", "bundles"] = "items"
    """The user's own items, or the items of the user's training bundles."""
    unit_layers: bool = True
    """Scale graph layers to unit length and average them. Paper: raw layers, summed and divided by L."""
    attention_scale: Literal["multiply", "divide"] = "multiply"
    """What is done to the attention logits with the root of the chunk's size. Paper: divide."""
    transformer_block: bool = True
    """Residuals, LayerNorm and a ReLU block after the attention. Paper: none."""
    signal: Literal["standard", "complement"] = "standard"
    """The clean bundle's factor in the noisy input: sqrt(abar), or 1 - sqrt(abar) as in the authors' last commit."""
    denoiser: Literal["linear", "mlp"] = "linear"
    """Two linear layers and a sigmoid. Paper: two MLPs and no sigmoid."""
    target: Literal["clean", "posterior"] = "clean"
    """The clean bundle, with the error averaged over items. Paper: the posterior mean, summed over items."""
    kl_reduction: Literal["sum", "mean"] = "sum"
    """How the KL term is reduced over the batch. Paper: mean."""
    l2: float = Field(0.0, ge=0)
    """Weight of the parameters' squared norm. Paper: 1e-5."""
    sampler: Literal["average", "replace"] = "average"
    """Step t moves 1/t of the way to the output. Paper: all the way."""
    examples: Literal["pairs", "users"] = "pairs"
    """A pass takes every pair. Paper: one sampled bundle per user; an epoch then has as many steps as over pairs."""

    @model_validator(mode="after")
    def _chunks_divide(self) -> Self:
        if self.embedding_size % self.chunks:
            raise ValueError(f"embedding_size ({self.embedding_size}) must be a multiple of chunks ({self.chunks})")
        return self


_PAPER = {
    "unit_layers": False,
    "attention_scale": "divide",
    "transformer_block": False,
    "denoiser": "mlp",
    "target": "posterior",
    "kl_reduction": "mean",
    "l2": 1e-5,
    "sampler": "replace",
    "examples": "users",
    "validation_steps": 100,  # this sampler can drift late, which a few steps would hide
}


def _squared_norm(matrix: Tensor) -> Tensor:
    return torch.linalg.vector_norm(matrix, dim=1).double().square().sum()


def _dense(matrix: Sparse) -> Tensor:
    return matrix.dense_rows(torch.arange(matrix.n_rows, device=matrix.columns.device)).double()


class ChunkAttention(nn.Module):
    """Self-attention among the chunks of one user vector (equations 2 to 4), on (users, chunks, width)."""

    def __init__(self, config: DisCoConfig) -> None:
        super().__init__()
        width = config.embedding_size // config.chunks
        self.heads, self.block = config.heads, config.transformer_block
        self.scale = width ** (0.5 if config.attention_scale == "multiply" else -0.5)
        self.project = xavier_linear(width, 3 * config.heads * width)
        self.merge = xavier_linear(config.heads * width, width)
        if self.block:
            self.feed_forward = nn.Sequential(
                xavier_linear(width, 4 * width), nn.ReLU(), xavier_linear(4 * width, width)
            )
            self.norms = nn.ModuleList(nn.LayerNorm(width, eps=1e-6) for _ in range(2))

    def forward(self, chunks: Tensor) -> Tensor:
        query, key, value = self.project(chunks).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        attended = (query @ key.mT * self.scale).softmax(-1) @ value
        merged = self.merge(attended.transpose(1, 2).flatten(2))
        if not self.block:
            return merged
        merged = self.norms[0](chunks + merged)
        return self.norms[1](merged + self.feed_forward(merged))


class DisCo(Network):
    name = "disco"
    title = "DisCo"
    summary = (
        "A diffusion model generates, for each user, the items of an ideal bundle, and real bundles are scored "
        "against them."
    )
    citation = papers.DISCO
    Config = DisCoConfig
    core_hours = 16.2
    needs = "bundles"
    space = {"embedding_size": [32, 64, 128], "learning_rate": Between(3e-4, 5e-3)}
    presets = {
        "disco-paper": Preset(
            "DisCo as printed", _PAPER, "DisCo by the paper's equations, wherever the authors' code differs from them."
        ),
        "disco-no-graph": Preset("DisCo w/o graph", {"graph_layers": 0}, "DisCo without propagation on the graph."),
        "disco-no-disen": Preset(
            "DisCo w/o disentangling",
            {"attention_layers": 0},
            "DisCo without the attention that disentangles interests.",
        ),
        "disco-no-kl": Preset("DisCo w/o KL", {"kl_weight": 0.0}, "DisCo without the KL term of its loss."),
    }
    demo_settings = {**Network.demo_settings, "validate_every": 2, "steps": 20}
    config: DisCoConfig

    def __init__(self, config: DisCoConfig, data: TrainingData) -> None:
        super().__init__(config, data)
        size, bundles = config.embedding_size, data.content.values
        self.n_items = int(bundles.shape[1])
        self.pairs, self.bundles, self.graph = Sparse(data.pairs), Sparse(bundles), Graph(data.user_items)
        self.guidance = Sparse(data.user_items if config.guidance == "items" else binary(data.pairs @ bundles))
        self.schedule = Schedule(config.steps, config.beta_start, config.beta_end)

        self.user_table, self.item_table = xavier_table(data.n_users, size), xavier_table(self.n_items, size)
        self.attention = nn.Sequential(*(ChunkAttention(config) for _ in range(config.attention_layers)))
        self.encoder_weight, self.encoder_bias = xavier_table(self.n_items, size), nn.Parameter(torch.zeros(size))
        deep = config.denoiser == "mlp"
        self.encoder_tail = nn.Sequential(nn.ReLU(), xavier_linear(size, size)) if deep else nn.Identity()
        self.decoder_head = nn.Sequential(xavier_linear(2 * size, size), nn.ReLU()) if deep else nn.Identity()
        self.decoder = xavier_linear(size if deep else 2 * size, self.n_items)
        self.sampler_seed = nn.Buffer(torch.randint(1 << 62, ()))

    def plain_condition(self, users: Tensor) -> Tensor:
        """(users, d) personalised signals z* (equations 1 to 4)."""
        config, owned = self.config, _dense(self.graph)
        adjacency = torch.block_diag(owned, owned.T).roll(self.data.n_users, 1)
        scale = 1 / (adjacency.sum(1).sqrt() + 1e-8)
        layers = [torch.cat([self.user_table, self.item_table])]
        for _ in range(config.graph_layers):
            layer = (scale[:, None] * adjacency * scale) @ layers[-1]
            layers.append(nn.functional.normalize(layer) if config.unit_layers else layer)
        total = torch.stack(layers).sum(0) / (len(layers) if config.unit_layers else max(config.graph_layers, 1))
        return self.attention(total[users].view(len(users), config.chunks, -1)).flatten(1)

    def condition(self, users: Tensor) -> Tensor:
        """`plain_condition` on the sparse graph, without the layers that reach no user."""
        config = self.config
        scale = unit if config.unit_layers else lambda nodes: nodes
        user_nodes: Tensor = self.user_table
        item_nodes: Tensor = self.item_table
        total = rows(user_nodes, users)
        for layer in range(1, config.graph_layers + 1):
            next_users = self.graph.times(item_nodes, self.graph.intact)
            total = total + scale(rows(next_users, users))
            # Items of the last layer reach no user, and users of the one before it reach only those items.
            if layer < config.graph_layers:
                item_nodes = scale(self.graph.transposed_times(user_nodes, self.graph.intact))
            if layer < config.graph_layers - 1:
                user_nodes = scale(next_users)
        total = total / (config.graph_layers + 1 if config.unit_layers else max(config.graph_layers, 1))
        return self.attention(total.unflatten(1, (config.chunks, -1))).flatten(1)

    def hidden(self, signals: Tensor, encoded: Tensor) -> Tensor:
        """The decoder's input (equation 8). `encoded` is the noisy bundle times `encoder_weight`."""
        return self.decoder_head(torch.cat([signals, self.encoder_tail(encoded + self.encoder_bias)], 1))

    def plain_output(self, users: Tensor, encoded: Tensor) -> Tensor:
        """(users, items) the denoised bundles (equation 8)."""
        output = self.decoder(self.hidden(self.plain_condition(users), encoded)) + _dense(self.guidance)[users]
        return output.sigmoid() if self.config.denoiser == "linear" else output

    def draw_times(self, count: int, generator: Generator) -> tuple[Tensor, Tensor, Tensor]:
        """(count,) diffusion steps, and the (count, 1) factors of the clean bundle and of the noise at each."""
        times = integers(self.config.steps, (count,), generator)
        signal, noise = self.schedule.signal[times, None], self.schedule.noise[times, None]
        return times, signal if self.config.signal == "standard" else 1 - signal, noise

    def plain_loss(self, users: Tensor, bundles: Tensor, generator: Generator) -> Tensor:
        """Equations 5 to 12, less the penalty, with the random numbers that `backward_batch` draws."""
        config, clean = self.config, _dense(self.bundles)[bundles]
        times, kept, noise = self.draw_times(len(users), generator)
        if config.target == "clean":
            drawn = encoded_noise(self.encoder_weight, len(users), generator)
            output = self.plain_output(users, kept * clean @ self.encoder_weight + noise * drawn)
            error = (output - clean).square().mean()
        else:
            drawn = torch.cat([normal(some.shape, generator) for some in clean.split(CHUNK_ROWS)])
            noisy = kept * clean + noise * drawn
            output = self.plain_output(users, noisy @ self.encoder_weight)
            error = (output - self.schedule.posterior_mean(clean, noisy, times)).square().sum(1).mean()
        goal = _dense(self.guidance)[users].softmax(1)
        divergence = (goal * (goal.log() - output.log_softmax(1))).sum(1)
        return error + config.kl_weight * (divergence.sum() if config.kl_reduction == "sum" else divergence.mean())

    def _head(
        self,
        users: Tensor,
        bundles: Tensor,
        means: Tensor | None,
        batch: int,
        logits: Tensor,
        gradient: Tensor,
        chunk: slice,
    ) -> Tensor:
        """Equations 9 and 11 with their gradient, for some rows of a batch of `batch`. Guidance is binary."""
        config, guidance = self.config, self.guidance.take(users[chunk])
        logits[guidance.owners, guidance.columns] += 1
        output = logits.sigmoid_() if config.denoiser == "linear" else logits
        divergence = self._divergence(output, guidance, batch, gradient)
        if means is None:
            weight, clean = 1 / (batch * self.n_items), self.bundles.take(bundles[chunk])
            held = clean.owners, clean.columns
            squared = _squared_norm(output) + (1 - 2 * output[held].double()).sum()
            gradient.add_(output, alpha=2 * weight)
            gradient[held] -= 2 * weight
        else:
            weight, error = 1 / batch, output - means[chunk]
            squared = _squared_norm(error)
            gradient.add_(error, alpha=2 * weight)
        if config.denoiser == "linear":
            gradient.mul_(output.addcmul_(output, output, value=-1))
        return torch.stack([weight * squared, divergence])

    def _divergence(self, output: Tensor, guidance: SparseRows, batch: int, gradient: Tensor) -> Tensor:
        """The weighted KL(softmax(guidance), softmax(output)) of some rows. Writes its gradient into `gradient`."""
        config, guided = self.config, (guidance.owners, guidance.columns)
        if not config.kl_weight:
            gradient.zero_()
            return output.new_zeros((), dtype=torch.float64)
        available = len(self.pairs.columns) if config.examples == "pairs" else len(self.active_users)
        weight = config.kl_weight / batch * (min(config.batch_size, available) if config.kl_reduction == "sum" else 1)
        # softmax(guidance) is `low` on most items and e times that on the user's own.
        owned = guidance.starts.diff().double()
        low = 1 / (self.n_items + (math.e - 1) * owned)
        on_owned = torch.zeros_like(low).index_add_(0, guidance.owners, output[guided].double())
        expected = low * (output.sum(1) + (math.e - 1) * on_owned)
        if config.denoiser == "linear":  # a sigmoid's exponential cannot overflow
            peak, exponentials = torch.zeros_like(low), torch.mul(output, 1 / math.log(2), out=gradient).exp2_()
        else:
            peak = output.amax(1)
            exponentials = torch.sub(output, peak[:, None], out=gradient).exp_()
        mass, pull = exponentials.sum(1), (weight * low).to(output.dtype)
        gradient.mul_(weight / mass[:, None]).sub_(pull[:, None])
        gradient[guided] -= (math.e - 1) * pull[guidance.owners]
        return weight * (low.log() + math.e * owned * low - expected + mass.double().log() + peak).sum()

    def backward_batch(self, users: Tensor, bundles: Tensor, generator: Generator) -> Losses:
        """Add the gradient of `plain_loss` to the parameters, with no array of the batch by the items."""
        config, count = self.config, len(users)
        times, kept, noise = self.draw_times(count, generator)
        signals = self.condition(users)
        if config.target == "clean":
            clean = self.bundles.take(bundles).times(self.encoder_weight)
            encoded = kept * clean + noise * encoded_noise(self.encoder_weight, count, generator)
            head = partial(self._head, users, bundles, None, count)
            loss, terms = decoder_loss(self.hidden(signals, encoded), self.decoder, head)
            loss.backward()
        else:
            # This target contains the noise itself, so each chunk is drawn, used and freed in turn.
            cut, terms = signals.detach().requires_grad_(), signals.new_zeros(2, dtype=torch.float64)
            for start in range(0, count, CHUNK_ROWS):
                chunk = slice(start, start + CHUNK_ROWS)
                clean = self.bundles.dense_rows(bundles[chunk])
                noisy = kept[chunk] * clean + noise[chunk] * normal(clean.shape, generator)
                means = self.schedule.posterior_mean(clean, noisy, times[chunk])
                head = partial(self._head, users[chunk], bundles[chunk], means, count)
                loss, chunk_terms = decoder_loss(
                    self.hidden(cut[chunk], noisy @ self.encoder_weight), self.decoder, head
                )
                loss.backward()
                terms += chunk_terms
            signals.backward(cut.grad)
        return {"loss": terms.sum(), "reconstruction": terms[0], "kl": terms[1]}

    def _examples(self, generator: Generator) -> Iterator[tuple[Tensor, Tensor]]:
        config, n_pairs = self.config, len(self.pairs.columns)
        if config.examples == "pairs":
            for batch in batches(n_pairs, config.batch_size, generator, drop_last=True):
                yield self.pairs.owners[batch], self.pairs.columns[batch]
            return
        remaining = max(1, n_pairs // config.batch_size)
        while remaining:
            for batch in batches(len(self.active_users), config.batch_size, generator, drop_last=True)[:remaining]:
                users = self.active_users[batch]
                yield users, positives(self.pairs, users, 1, generator)[:, 0]
                remaining -= 1

    def stages(self) -> list[Stage]:
        config = self.config
        optimizer = adam(self.parameters(), config.learning_rate, weight_decay=2 * config.l2)

        def epoch(_: int, generator: Generator) -> Iterator[Losses]:
            for users, bundles in self._examples(generator):
                optimizer.zero_grad()
                yield self.backward_batch(users[: config.subsample], bundles[: config.subsample], generator)
                optimizer.step()

        return [Stage(config.epochs, [optimizer], epoch, config.patience, config.validate_every, config.keep)]

    def plain_generate(self, users: Tensor, state: Tensor, steps: int) -> Tensor:
        """(users, items) generated bundles, from the starting noise `state`."""
        for time in range(steps, 0, -1):
            share = 1 / time if self.config.sampler == "average" else 1
            state = (1 - share) * state + share * self.plain_output(users, state @ self.encoder_weight)
        return state

    def generate(self, users: Tensor, signals: Tensor, encoded: Tensor, steps: int) -> Tensor:
        """`plain_generate`, from the users' `condition` and their starting noise times `encoder_weight`.

        The encoder's first layer is linear, so the state stays encoded; and both samplers end on the last output.
        """
        config, guidance, weight = self.config, self.guidance.take(users), self.decoder.weight
        fixed = guidance.dense(self.n_items).add_(self.decoder.bias)
        if config.denoiser == "mlp":
            through, encoded_fixed = weight.T @ self.encoder_weight, fixed @ self.encoder_weight
        else:
            fixed.addmm_(signals, weight[:, : config.embedding_size].T)
            state_weight, output = weight[:, config.embedding_size :].T.contiguous(), wide_array(fixed, *fixed.shape)
        for time in range(steps, 0, -1):
            if config.denoiser == "mlp":
                hidden = self.hidden(signals, encoded)
                if time == 1:
                    return fixed.addmm_(hidden, weight.T)
                goal = torch.addmm(encoded_fixed, hidden, through)
            else:
                torch.mm(encoded + self.encoder_bias, state_weight, out=output).add_(fixed).sigmoid_()
                if time == 1:
                    break
                goal = output @ self.encoder_weight
            encoded = encoded.lerp(goal, 1 / time if config.sampler == "average" else 1.0)
        return output

    def _scorer(self, steps: int) -> Scorer:
        signals = self.condition(self.user_ids)
        # Drawn for all users at once, on the CPU, so that a user's noise depends on neither batch nor device.
        generator = Generator().manual_seed(int(self.sampler_seed))
        start = encoded_noise(self.encoder_weight.cpu(), self.data.n_users, generator).to(signals.device)

        def score(users: Tensor) -> Tensor:
            generated = (self.generate(some, signals[some], start[some], steps) for some in users.split(CHUNK_ROWS))
            return torch.cat([self.bundles.times(bundle.T).T for bundle in generated])  # equation 10

        return self.from_user_scores(score)

    def scorer(self) -> Scorer:
        return self._scorer(self.config.steps)

    def validation_scorer(self) -> Scorer:
        return self._scorer(min(self.config.validation_steps, self.config.steps))
