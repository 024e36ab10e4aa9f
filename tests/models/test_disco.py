import pytest
import torch
from helpers import assert_same_loss_and_gradients, demo_model, generator, gradients
from torch.nn import functional

from bench.models.disco import CHUNK_ROWS
from bench.study.contract import all_scores


def batch_of(model, count=300):
    return model.pairs.owners[::4][:count], model.pairs.columns[::4][:count]


@pytest.mark.parametrize(
    ("name", "settings"),
    [
        ("disco", {}),
        ("disco-paper", {}),
        ("disco-no-kl", {}),
        ("disco-no-graph", {}),
        ("disco", {"guidance": "bundles", "signal": "complement", "graph_layers": 3}),
        ("disco", {"target": "posterior", "graph_layers": 1}),
        ("disco", {"denoiser": "mlp", "kl_reduction": "mean"}),
    ],
)
def test_chunked_loss_and_gradients_equal_the_dense_formula(name, settings, monkeypatch):
    monkeypatch.setattr("bench.blocks.decoder._PRODUCT_ROWS", 128)
    monkeypatch.setattr("bench.blocks.decoder._CACHED_CELLS", 160 * 30)  # so that a chunk has several parts
    model = demo_model(name, batch_size=300, **settings).double()
    users, bundles = batch_of(model)
    assert len(users) > CHUNK_ROWS
    assert_same_loss_and_gradients(
        model,
        lambda: model.backward_batch(users, bundles, generator())["loss"],
        lambda: model.plain_loss(users, bundles, generator()),
        atol=2e-6,  # the graph's weights are float32
        rtol=1e-5,
    )


def test_a_subsample_scales_the_summed_kl_up_to_the_batch():
    terms = []
    for size in (100, 800):
        model = demo_model("disco", batch_size=size)
        terms.append(model.backward_batch(*batch_of(model, 100), generator()))
    assert terms[1]["kl"] == pytest.approx(8 * terms[0]["kl"])
    assert terms[1]["reconstruction"] == terms[0]["reconstruction"]


@pytest.mark.parametrize("name", ["disco", "disco-paper"])
@pytest.mark.parametrize("sampler", ["average", "replace"])
@torch.no_grad()
def test_the_encoded_sampler_equals_the_one_in_item_space(name, sampler):
    model, users = demo_model(name, sampler=sampler).double(), torch.arange(9)
    state = torch.randn(9, model.n_items, generator=generator()).double()
    fast = model.generate(users, model.condition(users), state @ model.encoder_weight, 5)
    torch.testing.assert_close(fast, model.plain_generate(users, state, 5), atol=1e-6, rtol=1e-5)


def test_attention_equals_torchs_at_either_scale():
    for name, scale in (("disco", 2.0), ("disco-paper", 0.5)):  # chunks of width 4
        layer, chunks = (
            demo_model(name, transformer_block=False).attention[0],
            torch.randn(3, 4, 4, generator=generator()),
        )
        heads = [part.view(3, 4, 2, 4).transpose(1, 2) for part in layer.project(chunks).chunk(3, -1)]
        attended = functional.scaled_dot_product_attention(*heads, scale=scale)
        torch.testing.assert_close(layer(chunks), layer.merge(attended.transpose(1, 2).flatten(2)))


def test_with_a_zero_decoder_the_printed_model_is_overlap():
    model = demo_model("disco-paper")
    model.decoder.weight.data.zero_()
    assert torch.equal(all_scores(model), all_scores(demo_model("overlap")))


def test_each_ablation_leaves_its_part_without_gradient():
    moved, terms = {}, {}
    for name in ("disco", "disco-no-graph", "disco-no-disen", "disco-no-kl"):
        model = demo_model(name)
        terms[name] = model.backward_batch(*batch_of(model), generator())
        moved[name] = {key.split(".")[0] for key in gradients(model)}
    assert moved["disco"] - moved["disco-no-graph"] == {"item_table"}
    assert moved["disco"] - moved["disco-no-disen"] == {"attention"}
    assert terms["disco-no-kl"]["loss"] == terms["disco"]["reconstruction"] < terms["disco"]["loss"]


def test_the_printed_model_takes_as_many_steps_with_one_bundle_per_user():
    released, printed = (
        list(demo_model(name, batch_size=100)._examples(generator())) for name in ("disco", "disco-paper")
    )
    assert len(released) == len(printed) > 5
    pairs = demo_model("disco").data.pairs
    for users, bundles in printed:
        assert len(users.unique()) == 100
        assert pairs.toarray()[users, bundles].all()


def test_the_printed_model_is_validated_with_the_sampler_that_is_tested():
    model = demo_model("disco-paper", steps=100).eval()
    with torch.no_grad():
        assert torch.equal(model.validation_scorer()(model.user_ids), model.scorer()(model.user_ids))
