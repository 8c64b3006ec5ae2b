#pragma once

#include "lockstep/tensor.hpp"

#pragma GCC visibility push(default)

// Activations of `f32` values, beside ops.hpp's relu, swish, sigmoid, tanh and softmax.
namespace lockstep {

/// x above 0, and exp(x) - 1 below.
Tensor elu(const Operand& x);
/// The scaled `elu` that keeps a mean of 0 and a variance of 1, given `lecun_normal` weights.
Tensor selu(const Operand& x);
/// x times the normal distribution function of x: the form with erf, and not that with tanh.
Tensor gelu(const Operand& x);
/// log(1 + exp(x)), without overflow.
Tensor softplus(const Operand& x);

}  // namespace lockstep

#pragma GCC visibility pop
