#include "module.hpp"

namespace lockstep::python {
namespace {

using namespace retrieval;

/// Positions as `i64[queries, count]`, and scores as `f32[queries, count]`.
using Table = std::pair<Array, Array>;

Table as_table(const std::vector<Ranking>& rankings) {
  std::vector<std::int64_t> positions;
  std::vector<float> scores;
  for (const Ranking& ranking : rankings) {
    for (const auto [position, score] : ranking) {
      positions.push_back(position);
      scores.push_back(score);
    }
  }
  const Shape shape = {std::ssize(rankings), rankings.empty() ? 0 : std::ssize(rankings[0])};
  return {{shape, positions}, {shape, scores}};
}

std::vector<Ranking> as_rankings(const Table& table) {
  const auto& [positions, scores] = table;
  if (positions.shape().rank() != 2 || positions.shape() != scores.shape())
    fail("rankings need positions and scores, both as [queries, count].");
  std::vector<Ranking> rankings(positions.shape()[0]);
  for (std::int64_t i = 0; i < positions.elements(); ++i) {
    rankings[i / positions.shape()[1]].push_back(
        {positions.values<std::int64_t>()[i], scores.values()[i]});
  }
  return rankings;
}

using Features = std::tuple<Array, Array, Array, Array>;

LocalFeatures as_local(const Features& features) {
  return std::make_from_tuple<LocalFeatures>(features);
}

std::pair<std::vector<double>, Array> verified(const Features& first, const Features& second) {
  const Verification found = verify(as_local(first), as_local(second));
  std::vector<float> places;
  for (const auto& [a, b] : found.inliers) {
    for (const double place : {a.x, a.y, b.x, b.y}) places.push_back(static_cast<float>(place));
  }
  return {{found.affine.begin(), found.affine.end()}, {{std::ssize(found.inliers), 2, 2}, places}};
}

}  // namespace

void bind_retrieval(nb::module_& module) {
  module.def(
      "describe",
      [](const Model& model, const data::ImageSet& images, std::int64_t batch_size) {
        Descriptors all = describe(model, images, {batch_size});
        return std::tuple(std::move(all.vectors), all.ids, all.labels);
      },
      Long());
  module.def(
      "search",
      [](const Array& index, const Array& queries, std::int64_t count) {
        return as_table(search(index, queries, {count}));
      },
      Long());
  module.def(
      "mean_average_precision",
      [](const Table& table, const Texts& index, const Texts& queries) {
        return mean_average_precision(as_rankings(table), index, queries);
      },
      Long());
  nb::class_<Extractor>(module, "Extractor")
      .def(
          "__init__",
          [](Extractor* self, const Model& model, const std::vector<double>& scales,
             std::int64_t count) { new (self) Extractor(model, {scales, count}); },
          Long())
      .def(
          "extract",
          [](const Extractor& self, const Array& image) {
            const auto [positions, strides, scores, descriptors] = self(image);
            return Features(positions, strides, scores, descriptors);
          },
          Long());
  module.def("verify", verified, Long());
  module.def(
      "rerank",
      [](const Table& table, const Extractor& extractor, const data::ImageSet& index,
         const data::ImageSet& queries, std::int64_t count) {
        return as_table(rerank(as_rankings(table), extractor, index, queries, {count}));
      },
      Long());
}

}  // namespace lockstep::python
