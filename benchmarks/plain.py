"""Plain training steps, written straight from the formulas: dense arrays, COO products, autograd and torch's Adam.

Each takes one of our models, for its parameters and settings, and returns a function that takes one step.
"""

from collections.abc import Callable
from typing import Any

import torch
from scipy.sparse import bmat, csr_array
from torch import Tensor
from torch.nn.functional import cross_entropy, dropout, normalize, softplus

from bench.models.jtcn import squash

Step = Callable[[], None]


def _stepper(model: Any, loss: Callable[[Tensor, Tensor], Tensor], batch_size: int) -> Step:
    optimizer = torch.optim.Adam(model.parameters(), model.config.learning_rate)
    users, targets = (torch.tensor(ids).long() for ids in model.data.pairs.nonzero())

    def step() -> None:
        batch = torch.randperm(len(users))[:batch_size]
        optimizer.zero_grad()
        loss(users[batch], targets[batch]).backward()
        optimizer.step()

    return step


def _operator(matrix: csr_array, rate: float = 0, *, mean: bool = False) -> Tensor:
    """The normalised adjacency of a bipartite graph, or the matrix that averages over rows, after edge dropout."""
    entries = (matrix if mean else bmat([[None, matrix], [matrix.T, None]])).tocoo()
    at = torch.stack([torch.tensor(entries.row), torch.tensor(entries.col)]).long()[:, torch.rand(entries.nnz) >= rate]
    rows, columns = (torch.bincount(ids)[ids].float() for ids in at)
    values = 1 / rows if mean else (rows * columns).rsqrt()
    return torch.sparse_coo_tensor(at, values, entries.shape, check_invariants=False).coalesce()


def _read_out(operator: Tensor, left: Tensor, right: Tensor, weights: Any, noise: float = 0) -> list[Tensor]:
    layer = torch.cat([left, right])
    total = weights[0] * layer
    for weight in weights[1:]:
        layer = _noisy(torch.sparse.mm(operator, layer), noise)
        total = total + weight * normalize(layer)
    return list(total.tensor_split([len(left)]))


def _noisy(vectors: Tensor, length: float) -> Tensor:
    return vectors + length * vectors.sign() * normalize(torch.rand_like(vectors)) if length else vectors


def _nce(first: Tensor, second: Tensor, temperature: float) -> Tensor:
    return cross_entropy(normalize(first) @ normalize(second).T / temperature, torch.arange(len(first)))


def _bpr(users: Tensor, bundles: Tensor, u: Tensor, b: Tensor) -> Tensor:
    return softplus((users[u] * (bundles[torch.randint(len(bundles), b.shape)] - bundles[b])).sum(1)).mean()


def disco(model: Any) -> Step:
    data, operator = model.data, _operator(model.data.user_items)

    def loss(users: Tensor, bundles: Tensor) -> Tensor:
        guidance = torch.tensor(data.user_items[users.numpy()].toarray())
        clean, times = torch.tensor(data.content.values[bundles.numpy()].toarray()), torch.randint(100, (len(users), 1))
        noisy = model.schedule.signal[times] * clean + model.schedule.noise[times] * torch.randn_like(clean)
        layers = [torch.cat([model.user_table, model.item_table])]
        for _ in range(2):
            layers.append(normalize(torch.sparse.mm(operator, layers[-1])))
        signals = model.attention(torch.stack(layers).mean(0)[users].view(len(users), 4, -1)).flatten(1)
        output = (model.decoder(model.hidden(signals, noisy @ model.encoder_weight)) + guidance).sigmoid()
        return (output - clean).square().mean() + (
            guidance.softmax(1) * (guidance.log_softmax(1) - output.log_softmax(1))
        ).sum()

    return _stepper(model, loss, model.config.batch_size)


def _two_views(model: Any) -> Callable[[], list[Tensor]]:
    """Draws edge dropout. The function that it returns gives the two views of users and of bundles."""
    data, tables, rates = model.data, model.graphs, model.config.edge_dropout
    owning, history = _operator(data.user_items, rates[0]), _operator(data.pairs, rates[1])
    pool = _operator(data.content.values, rates[2], mean=True)

    def views() -> list[Tensor]:
        users, items = _read_out(owning, tables.users, tables.items, (1, 1))
        return [*_read_out(history, tables.users, tables.bundles, (1, 1)), users, torch.sparse.mm(pool, items)]

    return views


def crosscbr(model: Any) -> Step:
    views = _two_views(model)

    def loss(u: Tensor, b: Tensor) -> Tensor:
        ub, bb, ui, bi = views()
        cross = _nce(ui[u], ub[u], 0.25) + _nce(bi[b], bb[b], 0.25)
        return _bpr(torch.cat([ub, ui], 1), torch.cat([bb, bi], 1), u, b) + 0.04 * cross / 2

    return _stepper(model, loss, model.config.batch_size)


def coheat(model: Any) -> Step:
    def both(first: Tensor, second: Tensor) -> Tensor:
        first, second = normalize(first), normalize(second)
        spread = sum((-2 * torch.pdist(side).square()).exp().mean().log() for side in (first, second))
        return (first - second).square().sum(1).mean() + spread / 2

    def loss(u: Tensor, b: Tensor) -> Tensor:
        (ub, bb, ui, bi), gate = _two_views(model)(), (model.popularity / 100).tanh()[:, None]
        ranking = _bpr(torch.cat([ub, ui], 1), torch.cat([gate * bb, (1 - gate) * bi], 1), u, b)
        return ranking + 0.1 * (both(ui[u], ub[u]) + both(bi[b], bb[b])) / 2

    return _stepper(model, loss, model.config.batch_size)


def multicbr(model: Any) -> Step:
    config, tables, data = model.config, model.graphs, model.data
    graphs = [_operator(matrix) for matrix in (data.pairs, data.user_items, data.content.values)]
    pools = [_operator(matrix, mean=True) for matrix in (data.user_items, data.content.values)]

    def loss(u: Tensor, b: Tensor) -> Tensor:
        history = _read_out(graphs[0], tables.users, tables.bundles, config.user_bundle_layers, 0.2)
        owning = _read_out(graphs[1], tables.users, tables.items, config.user_item_layers, 0.1)
        holding = _read_out(graphs[2], tables.bundles, tables.items, config.bundle_item_layers, 0.1)
        users = 0.35 * history[0] + 0.15 * owning[0] + 0.5 * _noisy(torch.sparse.mm(pools[0], holding[1]), 0.1)
        bundles = 0.35 * history[1] + 0.15 * _noisy(torch.sparse.mm(pools[1], owning[1]), 0.1) + 0.5 * holding[0]
        return (
            _bpr(users, bundles, u, b)
            + 0.04 * (_nce(users[u], users[u], 0.23) + _nce(bundles[b], bundles[b], 0.23)) / 2
        )

    return _stepper(model, loss, config.batch_size)


def jtcn(model: Any, batch_size: int) -> Step:
    """The dense formulation: for each pair, the whole user table is masked by the history, mapped and routed."""
    histories = csr_array(model.data.pairs.T)

    def loss(users: Tensor, targets: Tensor) -> Tensor:
        mask = torch.tensor(histories[targets.numpy()].toarray())
        mapped = (mask[:, :, None] * model.user_table) @ model.bilinear.T
        logits = torch.randn(*mask.shape, model.config.capsules)
        for _ in range(model.config.routing_rounds):
            capsules = squash(logits.softmax(2).mT @ mapped)
            logits = logits + mapped @ capsules.mT
        preference = (model.attention(capsules).softmax(1) * capsules).sum(1)
        fused = model.fusion(dropout(torch.cat([model.content_net(targets).relu(), preference], 1))).relu()
        mimic = (preference - model.preference_net(targets).relu()).square().sum(1).mean()
        return cross_entropy(fused @ model.user_table.T, users) + mimic / 2

    return _stepper(model, loss, batch_size)
