#pragma once

#include <functional>
#include <string>
#include <vector>

#include "lockstep/tensor.hpp"

#pragma GCC visibility push(default)

// Two ways to treat several ops as one. Each is called after the ops, with what went into them and
// what came out.
namespace lockstep {

/// Records that `outputs` are the function `name`, with these settings, of `inputs`, so that a back
/// end or an exporter may treat it as a whole. It adds no op, and changes no result. Every tensor
/// and weight that the outputs come from must be among the inputs, except for constants. Names that
/// begin with "lockstep." are the library's own.
void mark_composite(const std::string& name, const std::vector<Tensor>& inputs,
                    const std::vector<Tensor>& outputs, const Named<double>& settings = {},
                    Location where = Location::current());

/// `output`, with a gradient that `backward` gives in the place of that of the ops which made it.
/// `backward` takes the loss's gradient with respect to the result, and returns one for each of
/// `inputs`, of its dtype and shape, or `Tensor()` for none. It is called when gradients are taken,
/// after the caller has returned, so a lambda must capture its tensors by value.
[[nodiscard]] Tensor custom_gradient(
    const std::vector<Tensor>& inputs, const Tensor& output,
    std::function<std::vector<Tensor>(const Tensor& upstream)> backward,
    Location where = Location::current());

/// The same for several outputs. In `upstream`, a float that the loss does not depend on has zeros,
/// and an output of another dtype has `Tensor()`.
[[nodiscard]] std::vector<Tensor> custom_gradient(
    const std::vector<Tensor>& inputs, const std::vector<Tensor>& outputs,
    std::function<std::vector<Tensor>(const std::vector<Tensor>& upstream)> backward,
    Location where = Location::current());

}  // namespace lockstep

#pragma GCC visibility pop
