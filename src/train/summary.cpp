#include <array>
#include <iostream>

#include "train/model_state.hpp"

namespace lockstep {
namespace {

using Row = std::array<std::string, 4>;

std::int64_t count_weights(const Layer& layer, bool trainable_only) {
  std::int64_t count = 0;
  for (const auto& [path, variable] : layer.weights()) {
    if (!trainable_only || variable.trainable()) count += variable.shape().elements();
  }
  return count;
}

void add_rows(const Layer& parent, std::vector<Row>& rows) {
  for (const auto& [name, layer] : state_of(parent).children) {
    std::int64_t weights = count_weights(layer, false);
    // A subclassed body shows its layers, and gets a row only for what they do not account for.
    if (name.empty() && !state_of(layer).children.empty()) {
      add_rows(layer, rows);
      weights = 0;
      for (const auto& [path, own] : state_of(layer).weights) {
        weights += own.variable.shape().elements();
      }
      if (weights == 0) continue;
    }
    std::string outputs;
    for (const auto& [output, type] : state_of(layer).outputs) {
      if (!outputs.empty()) outputs += ", ";
      outputs += to_string(type.shape.rank() > 0 ? Type{type.dtype, type.shape.row()} : type);
    }
    rows.push_back({name.empty() ? "(body)" : name,
                    state_of(layer).kind + (layer.trainable() ? "" : " (frozen)"), outputs,
                    with_commas(weights)});
  }
}

}  // namespace

void Model::summary() const { summary(std::cout); }

void Model::summary(std::ostream& out) const {
  std::vector<Row> rows = {{"layer", "kind", "output for one example", "weights"}};
  for (const auto& [name, type] : network_of(*this)->inputs) {
    rows.push_back({name, "input", to_string(type), "0"});
  }
  add_rows(*this, rows);
  std::array<std::size_t, 4> widths{};
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Row& row : rows) {
    out << fmt::format("{:<{}}  {:<{}}  {:<{}}  {:>{}}\n", row[0], widths[0], row[1], widths[1],
                       row[2], widths[2], row[3], widths[3]);
  }
  out << fmt::format("{} weights, {} of them trainable\n", with_commas(count_weights(*this, false)),
                     with_commas(count_weights(*this, true)));
}

}  // namespace lockstep
