#pragma once

#include <array>

#include "graph/graph.hpp"

namespace lockstep::onnx {

/// A trace's shapes are fixed. So a model is traced at these batch sizes, and a number that differs
/// between the traces is written as a function of the batch size. Two give it, and one checks it.
inline constexpr std::array<std::int64_t, 3> traced_batches = {23, 29, 31};

struct Export {
  std::string name;
  /// One for each of `traced_batches`: simplified, and with constants in the place of variables.
  std::array<graph::Graph, traced_batches.size()> graphs;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Named<std::string> metadata;
};

/// The contents of an .onnx file.
std::string encode(const Export& model);

}  // namespace lockstep::onnx
