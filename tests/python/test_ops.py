"""Ops against NumPy."""

import math

import lockstep
import numpy as np
import pytest
from lockstep import ops

rng = np.random.default_rng(0)
A = rng.normal(size=(3, 4, 5)).astype("float32")
B = rng.normal(size=(4, 5)).astype("float32")
WHOLE = rng.integers(-9, 9, (3, 4)).astype("int32")
HALVES = np.arange(-6, 6, dtype="float32") / 2
ODD = np.array([0, -1, np.inf, -np.inf, np.nan], "float32")

SAME_NAME = [
    *((name, (A,)) for name in ["abs", "negative", "square", "exp", "expm1", "sin", "cos", "tanh"]),
    *((name, (A,)) for name in ("floor", "ceil", "sign", "reciprocal")),
    *((name, (abs(A),)) for name in ("sqrt", "log", "log1p")),
    *((name, (ODD,)) for name in ("isnan", "isfinite")),
    *((name, (A, B)) for name in ["add", "subtract", "multiply", "divide", "maximum", "minimum"]),
    *((name, (A, B)) for name in ("less", "greater_equal", "mod", "floor_divide")),
    *((name, (WHOLE, 4)) for name in ["add", "multiply", "divide", "mod", "floor_divide", "power"]),
    *((name, (WHOLE, 4)) for name in ("equal", "not_equal", "less_equal", "greater")),
    *((f"logical_{name}", (A > 0, B > 0)) for name in ("and", "or", "xor")),
    *(
        (name, (A, axis))
        for name in ["sum", "mean", "max", "min", "var", "std"]
        for axis in (None, -1, (0, 2))
    ),
    *((name, (A, axis)) for name in ("argmax", "argmin", "cumsum", "flip") for axis in (None, 1)),
    *((name, (A > 0.5, 1)) for name in ("any", "all", "sum")),
    *((name, (B, 1)) for name in ("tril", "triu")),
    *(
        ("pad", (B, ((1, 2), (0, 3)), mode))
        for mode in ("constant", "reflect", "symmetric", "edge")
    ),
    ("round", (HALVES,)),
    ("power", (abs(A), B)),
    ("power", (2, B)),
    ("clip", (A, -0.5, 0.25)),
    ("where", (A > 0, B, 0)),
    ("logical_not", (WHOLE,)),
    ("reshape", (A, (-1, 10))),
    ("transpose", (A,)),
    ("transpose", (A, (1, -1, 0))),
    ("swapaxes", (A, 0, -1)),
    ("moveaxis", (A, (0, 1), (2, 0))),
    ("expand_dims", (A, (0, -1))),
    ("squeeze", (A[:1, :, :1],)),
    ("ravel", (A,)),
    ("broadcast_to", (B, (2, 4, 5))),
    ("concatenate", ([A, A[:, :2]], 1)),
    ("stack", ([B, 2 * B], -1)),
    ("split", (A, 2, 1)),
    ("roll", (A, 7, 2)),
    ("roll", (A, -2)),
    ("tile", (B, (2, 1, 3))),
    ("repeat", (A, 2, 1)),
    ("take", (A, [[0, -1], [2, 2]], 1)),
    ("take_along_axis", (A, np.argsort(A, 1)[:, :2], 1)),
    ("matmul", (A, B.T)),
    ("matmul", (B, A.swapaxes(1, 2))),
    ("matmul", (B[0], B[1])),
    ("dot", (B, A.swapaxes(1, 2))),
    ("tensordot", (A, B)),
    ("einsum", ("bij,bkj->bki", A, A)),
    ("einsum", ("...j,ij", A, B)),
    ("einsum", ("ij,kj,bil->kb", B, B, A)),
    ("zeros_like", (WHOLE,)),
    ("full", ((2, 3), 1.5)),
    ("arange", (2, 11, 3)),
    ("eye", (3,)),
]


@pytest.mark.parametrize(("name", "arguments"), SAME_NAME, ids=[name for name, _ in SAME_NAME])
def test_an_op_gives_what_numpy_gives(name, arguments):
    ours, theirs = (
        np.asarray(getattr(ops, name)(*arguments)),
        np.asarray(getattr(np, name)(*arguments)),
    )
    assert (ours.shape, ours.dtype.kind) == (theirs.shape, theirs.dtype.kind)
    np.testing.assert_allclose(ours, theirs, rtol=1e-5, atol=1e-5)


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


FORMULAS = {
    "sigmoid": sigmoid,
    "silu": lambda x: x * sigmoid(x),
    "softplus": lambda x: np.log1p(np.exp(x)),
    "log_sigmoid": lambda x: np.log(sigmoid(x)),
    "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
    "leaky_relu": lambda x: np.maximum(x, 0.2 * x),
    "relu6": lambda x: x.clip(0, 6),
    "erf": np.vectorize(math.erf),
    "softmax": lambda x: np.exp(x) / np.exp(x).sum(-1, keepdims=True),
    "logsumexp": lambda x: np.log(np.exp(x).sum()),
    "normalize": lambda x: x / np.linalg.norm(x, axis=-1, keepdims=True),
    "norm": np.linalg.norm,
}


@pytest.mark.parametrize("name", FORMULAS)
def test_an_op_follows_its_formula(name):
    np.testing.assert_allclose(
        getattr(ops, name)(3 * A), FORMULAS[name](3.0 * A.astype(float)), rtol=1e-5, atol=1e-6
    )


def random_key(rng):
    def part(length):
        ends = rng.choice([None, *range(-length, length + 2)], 2)
        choices = [
            int(rng.integers(-length, length)),
            slice(*ends, rng.choice([None, 2, -1, -2])),
            slice(None),
        ]
        return [*choices, rng.integers(-length, length, 2), rng.integers(0, length, (3, 1))][
            rng.integers(5)
        ]

    parts = [part(length) for length in A.shape]
    first, last = sorted(rng.integers(0, 4, 2))
    if rng.random() < 0.4:
        parts[first:last] = [...]
    if rng.random() < 0.4:
        parts.insert(rng.integers(len(parts) + 1), None)
    return tuple(parts)


def test_indexing_is_numpys():
    rng = np.random.default_rng(1)
    for key in (key for _ in range(300) if A[key := random_key(rng)].size):
        np.testing.assert_array_equal(ops.get_item(A, key), A[key], strict=True, err_msg=str(key))


def test_operators_mix_tensors_arrays_and_numbers():
    def formula(x):
        return (
            (B - x) ** 2 / 3 @ B.T
            + abs(-x)[..., :4] * ((x > 0) & ~(x > 1))[..., 1:]
            + np.float32(2) * x.T.T[..., :1]
        )

    np.testing.assert_allclose(lockstep.function(formula)(A), formula(A), rtol=1e-5, atol=1e-5)


def test_64_bits_become_32_and_bytes_do_not_wrap():
    assert ops.add(np.ones(2), 1).dtype == "float32"
    assert ops.add(np.ones(2, "int64"), 1).dtype == "int32"
    assert ops.add(np.array([200], "uint8"), 100).tolist() == [300]
    with pytest.raises(lockstep.Error, match="fit"):
        ops.add(np.array([2**40]), 1)


def test_a_gradient_of_your_own_is_used():
    @ops.custom_gradient
    def rounded(x):
        return ops.round(x), lambda upstream: 3 * upstream

    step = lockstep.function(lambda x: lockstep.gradients(ops.sum(rounded(x) ** 2), x))
    np.testing.assert_allclose(step(B), 6 * B.round())


def test_an_index_that_is_out_of_range_fails():
    with pytest.raises(IndexError):
        ops.get_item(A, 3)
    for key in ([0, 3], ([0, 0], [1, 4])):
        with pytest.raises(lockstep.Error, match=r"3|4"):
            ops.get_item(A, key)
