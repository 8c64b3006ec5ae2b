"""Exported models, under ONNX's checker and in ONNX Runtime."""

import json
import shutil

import lockstep
import numpy as np
import onnxruntime
import pytest
from conftest import BUILD, ROOT, run
from lockstep import layers, ops

import onnx

RANDOM = np.random.default_rng(0)


def session_for(file="model.onnx"):
    onnx.checker.check_model(file, full_check=True)
    return onnxruntime.InferenceSession(file)


def ops_in(file="model.onnx"):
    return [node.op_type for node in onnx.load(file).graph.node]


def metadata_of(session):
    return {k: json.loads(v) for k, v in session.get_modelmeta().custom_metadata_map.items()}


def assert_runs_alike(model, x, session=None):
    """At two batch sizes."""
    if session is None:
        model.export("model.onnx", "onnx")
        session = session_for()
    for rows in (x[:1], x):
        expected = model.predict(rows, batch_size=len(rows), verbose=0)
        expected = list(expected.values()) if isinstance(expected, dict) else [expected]
        actual = session.run(None, {session.get_inputs()[0].name: rows})
        for ours, theirs in zip(expected, actual, strict=True):
            np.testing.assert_allclose(theirs, ours, rtol=1e-4, atol=1e-4)


def stirred(model):
    """New norms and layer scales do nothing, which would hide a fault in them."""
    model.set_weights(
        [w + RANDOM.uniform(0, 0.3, w.shape) if w.ndim == 1 else w for w in model.get_weights()]
    )
    return model


def rows_of(x):
    return ops.reshape(x, (x.shape[0], -1))


FUNCTIONS = {
    "arithmetic": lambda x: ops.sqrt(ops.abs(x)) - ops.exp(-x) / (2 + ops.sin(x) * ops.cos(x)),
    "logarithms": lambda x: ops.log(x * x + 1) + ops.log1p(x * x) + ops.expm1(x) + ops.floor(x),
    "curves": lambda x: ops.tanh(x) + ops.erf(x) + ops.silu(x) + ops.elu(x) + ops.softplus(x),
    "bounds": lambda x: ops.relu6(9 * x) + ops.power(ops.maximum(x, 0.1), 2.5),
    "masks": lambda x: ops.where((x > 0) ^ (x <= 0.5) | (x == 1) & (x != 2), x, ops.sign(x)),
    "bits": lambda x: ops.cast(ops.bitwise_xor(ops.cast(x * 9, "int32"), 5), "float32"),
    "sums": lambda x: ops.sum(x, (1, 2), keepdims=True) * ops.max(x, 3, keepdims=True),
    "kept_out_of_order": lambda x: ops.var(x, 1) + ops.min(x, 1),
    "softmaxes": lambda x: ops.softmax(x, 1) + ops.log_softmax(x) + ops.gelu(x),
    "slices": lambda x: ops.concatenate([x[:, 1:, ::-1], ops.roll(x, 2, 3)[:, :2]], 1),
    "padding": lambda x: ops.pad(x, ((0, 0), (1, 2), (0, 1), (3, 0))),
    "strides": lambda x: ops.tile(x[:, ::2], (1, 2, 1, 1)),
    "transposes": lambda x: ops.einsum("bhwc,bhvc->bwv", x, ops.transpose(x, (0, 2, 1, 3))),
    "outer_sum": lambda x: x[:, :, 0, 0, None, None] + x[:, None, None, 0, 0, :],
    "top_k": lambda x: ops.top_k(x, 2)[0] + ops.cast(ops.argmax(x, -1)[..., None], "float32"),
    "take": lambda x: ops.take(x, np.array([3, 0, 3]), 2) + ops.cumsum(x, 1)[:, :, :3],
    "resize": lambda x: ops.image.resize(x, (9, 4)),
    "pools": lambda x: ops.max_pool(x, 3, 2, "same") + ops.average_pool(x, 3, 2, "same"),
    "rows_mixed": lambda x: ops.flip(x, 0) + ops.sum(x, 0) + ops.concatenate([x, x])[1:][: len(x)],
    "rows_compared": lambda x: ops.max(ops.matmul(rows_of(x), ops.transpose(rows_of(x))), 1),
}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("channels_first", [False, True])
def test_ops_give_our_values(name, channels_first):
    before = layers.Conv2D(4, 1) if channels_first else layers.Identity()
    model = lockstep.Sequential([lockstep.Input((6, 6, 4)), before, layers.Lambda(FUNCTIONS[name])])
    assert_runs_alike(model, RANDOM.normal(size=(5, 6, 6, 4)).astype("float32"))


class Gate(lockstep.Layer):
    def build(self, shape):
        self.kernel = self.add_weight(shape=(shape[-1], shape[-1]))

    def call(self, x):
        return x * ops.sigmoid(ops.mean(x, (1, 2), keepdims=True) @ self.kernel)


def test_built_in_layers_and_a_users_own_give_our_values():
    image = lockstep.Input((9, 10, 3))
    x = layers.Conv2D(8, (3, 2), 2, "same", activation="relu")(layers.ZeroPadding2D()(image))
    x = layers.BatchNormalization()(layers.Conv2D(8, 3, padding="same", dilation_rate=2)(Gate()(x)))
    x = layers.GroupNormalization(2)(layers.Conv2DTranspose(6, 3, 2, "same")(x))
    x = layers.UpSampling2D()(layers.SeparableConv2D(4, 5)(layers.BatchNormalization()(x)))
    tokens = layers.LayerNormalization()(layers.Reshape((-1, 16))(x))
    tokens = layers.MultiHeadAttention(2, 4)(tokens, tokens, use_causal_mask=True)
    model = stirred(lockstep.Model(image, layers.Dense(3, "softmax")(layers.Flatten()(tokens))))
    assert_runs_alike(model, RANDOM.normal(size=(4, 9, 10, 3)).astype("float32"))
    assert list(metadata_of(session_for())["outputs"].values()) == ["probabilities"]


def test_an_embedding_takes_integers():
    model = lockstep.Sequential([lockstep.Input((5,), dtype="int32"), layers.Embedding(7, 3)])
    assert_runs_alike(model, RANDOM.integers(7, size=(4, 5), dtype="int32"))


def backbone(name):
    model = lockstep.applications.Backbone(name, weights=None, input_shape=(32, 32, 3))
    assert_runs_alike(stirred(model), RANDOM.uniform(0, 255, (2, 32, 32, 3)).astype("float32"))
    return ops_in()


def test_a_resnet_is_folded_and_keeps_its_channels_first():
    found = backbone("resnet18")
    assert (found.count("Conv"), found.count("Relu"), found.count("Transpose")) == (20, 17, 2)
    assert found.count("Add") <= 9
    assert "BatchNormalization" not in found


def test_a_vit_keeps_its_composites_whole():
    found = backbone("vit_tiny_patch16_224")
    assert [found.count(op) for op in ("LayerNormalization", "Gelu", "Softmax")] == [25, 12, 12]


def test_a_run_with_three_heads_and_gem_carries_its_classes_and_format(tinted):
    images, labels = tinted
    data = {
        "image": images,
        "tint": labels,
        "third": np.arange(48) % 3,
        "half": np.arange(48) // 24,
    }
    heads = ["tint", "third", "half"]
    options = {"model": "mobilenetv3_small_100", "weights": "none", "pool": "gem", "fit": "pad"}
    trained = lockstep.train(data, "run", label=heads, size=32, epochs=1, verbose=False, **options)
    run(BUILD / "bin/lockstep", "export", "run", "--format", "onnx", "--out", "model.onnx")
    session = session_for()
    assert session.get_inputs()[0].shape == ["batch", 32, 32, 3]
    assert [output.name for output in session.get_outputs()] == heads
    assert_runs_alike(trained.model, images[:6].repeat(2, 1).repeat(2, 2), session)
    assert metadata_of(session) == {
        "outputs": dict.fromkeys(heads, "logits"),
        "classes": {"tint": ["0", "1"], "third": ["0", "1", "2"], "half": ["0", "1"]},
        "image_format": {"height": 32, "width": 32, "channels": 3, "fit": "pad", "alpha": "drop"},
    }


@pytest.mark.parametrize("fit", ["crop", "pad", "stretch"])
def test_the_program_in_the_docs_predicts_what_the_run_does(fit, photos):
    options = {"model": "mlp", "size": (8, 12), "epochs": 1, "verbose": False}
    trained = lockstep.train(photos, "run", fit=fit, **options)
    shutil.copy(photos / "red/00.png", "rose.jpg")
    program = (ROOT / "docs/export.md").read_text().partition("```python")[2].partition("```")[0]
    exec(program, names := {"lockstep": lockstep})
    odds = np.exp(names["logits"])
    expected = trained.predict("rose.jpg").probabilities
    np.testing.assert_allclose(odds / odds.sum(), expected, atol=0.01)


def test_a_tables_run_takes_its_raw_numbers_with_gaps():
    iris = ROOT / "examples/iris.csv"
    trained = lockstep.train(iris, "run", folds=2, final_model=False, epochs=3, verbose=False)
    trained.export("model.onnx", "onnx")
    session = session_for()
    assert metadata_of(session)["columns"] == iris.read_text().split()[0].split(",")[:4]
    x = np.array([[5.1, 3.5, 1.4, 0.2], [6.7, np.nan, 5.2, 2.3]], "float32")
    assert_runs_alike(trained.model, x, session)


def test_arithmetic_on_the_batch_size_is_refused_at_its_line():
    model = lockstep.Sequential([lockstep.Input((3,)), layers.Lambda(lambda x: x / x.shape[0])])
    with pytest.raises(ValueError, match=r"(?s)depends on the batch size.*stablehlo"):
        model.export("model.onnx", "onnx")
