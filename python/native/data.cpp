// Datasets and their sources.
#include <unistd.h>

#include "data/examples.hpp"
#include "stage.hpp"

namespace lockstep::python {
namespace {

using data::Dataset;

/// A user's function may refuse an example with a `lockstep.Error`, and may reuse its arrays.
template <class... Arguments>
Arrays from_user(const std::function<Arrays(Arguments...)>& function,
                 std::type_identity_t<Arguments>... arguments) {
  try {
    Arrays result;
    for (const auto& [name, feature] : function(std::move(arguments)...))
      result.set(name, own_copy(feature));
    return result;
  } catch (const nb::python_error& error) {
    const Locked locked;
    rethrow_if_ours(error);
    throw;
  }
}

Stage python_stage(const std::function<Arrays(Arrays, std::uint64_t)>& function, bool is_random) {
  if (!is_random)
    return {
        .plain = [function](Arrays example) { return from_user(function, std::move(example), 0); }};
  return {.random = [function](Arrays example, Random& random) {
    return from_user(function, std::move(example), random.bits());
  }};
}

Dataset mapped(const Dataset& dataset, const Stage& stage, bool on_batches) {
  if (on_batches)
    return stage.plain ? dataset.map_batches(stage.plain) : dataset.map_batches(stage.random);
  return stage.plain ? dataset.map(stage.plain) : dataset.map(stage.random);
}

/// A pass that Python iterates over. Its workers may be waiting for the GIL, or be another
/// process's.
class Reader {
 public:
  Reader(Dataset dataset, std::int64_t number) : dataset_(std::move(dataset)), number_(number) {}
  Reader(const Reader&) = delete;
  Reader& operator=(const Reader&) = delete;

  ~Reader() {
    if (is_exiting() || process_ != getpid()) abandon();
    if (!pass_) return;
    const Unlocked unlocked;
    pass_.reset();
  }

  Arrays read(std::int64_t position) {
    if (std::exchange(process_, getpid()) != getpid()) abandon();
    if (!pass_) pass_ = std::make_unique<data::Pass>(dataset_.pass(number_));
    return (*pass_)[position].read();
  }

 private:
  /// Its workers could not be joined.
  void abandon() { [[maybe_unused]] const data::Pass* const kept = pass_.release(); }

  Dataset dataset_;
  std::int64_t number_;
  std::unique_ptr<data::Pass> pass_;
  pid_t process_ = getpid();
};

std::optional<std::int64_t> unless_endless(std::int64_t count) {
  return count == data::endless ? std::nullopt : std::optional(count);
}

void bind_dataset(nb::module_& module) {
  using Self = const Dataset&;
  nb::class_<Dataset>(module, "Dataset")
      .def("map", mapped, Quick())
      .def(
          "filter",
          [](Self self, const std::function<bool(Arrays)>& keep) { return self.filter(keep); },
          Long())
      .def(
          "cache", [](Self self) { return self.cache(); }, Quick())
      .def(
          "shuffle", [](Self self, std::int64_t buffer) { return self.shuffle({buffer}); }, Quick())
      .def(
          "repeat",
          [](Self self, std::optional<std::int64_t> count) {
            return self.repeat(count.value_or(data::endless));
          },
          Quick())
      .def(
          "take", [](Self self, std::int64_t count) { return self.take(count); }, Quick())
      .def(
          "take_batches",
          [](Self self, std::int64_t count) {
            Dataset::State state = state_of(self);
            const std::int64_t size = std::exchange(state.batch_size, 0);
            state = state_of(data::from_state(state).take(count * size));
            state.batch_size = size;
            return data::from_state(state);
          },
          Quick())
      .def(
          "skip", [](Self self, std::int64_t count) { return self.skip(count); }, Quick())
      .def(
          "shard", [](Self self, int part, int parts) { return self.shard(part, parts); }, Quick())
      .def(
          "zip", [](Self self, Self other) { return self.zip(other); }, Quick())
      .def(
          "concatenate", [](Self self, Self other) { return self.concatenate(other); }, Quick())
      .def(
          "batch",
          [](Self self, std::int64_t size, bool drops) { return self.batch(size, {drops}); },
          Quick())
      .def(
          "prefetch",
          [](Self self, int batches, int threads) { return self.prefetch({batches, threads}); },
          Quick())
      .def("with_seed", &Dataset::with_seed)
      .def("renamed", data::renamed, Quick())
      .def_prop_ro("examples", [](Self self) { return unless_endless(self.examples()); })
      .def_prop_ro("batch_size", &Dataset::batch_size)
      .def(
          "batches", [](Self self) { return unless_endless(self.batches()); }, Quick())
      .def(
          "example", [](Self self, std::int64_t position) { return self.example(position); },
          Long())
      .def(
          "column", [](Self self, const std::string& feature) { return self.column(feature); },
          Long())
      .def("skipped", &Dataset::skipped, Long());
  nb::class_<Reader>(module, "Reader")
      .def(nb::init<Dataset, std::int64_t>())
      .def("read", &Reader::read, Long());
}

void bind_sources(nb::module_& module) {
  module.def("arrays", [](Arrays features) { return data::arrays(std::move(features)); }, Quick());
  module.def(
      "from_function",
      [](std::int64_t count, const std::function<Arrays(std::int64_t)>& get, bool skips) {
        return data::from_function(
            count, [get](std::int64_t position) { return from_user(get, position); }, {skips});
      },
      Quick());
  module.def(
      "tfrecords",
      [](const std::string& pattern, bool skips) { return data::tfrecords(pattern, {skips}); },
      Long());

  nb::class_<data::ImageSet>(module, "ImageSet")
      .def_prop_ro("dataset", [](const data::ImageSet& self) { return self.dataset; })
      .def_ro("classes", &data::ImageSet::classes)
      .def_ro("labels", &data::ImageSet::labels);
  module.def(
      "images",
      [](const std::string& path, const std::string& image, const std::string& label,
         const std::string& id, bool labelled, const Texts& classes, const Named<Texts>& labels,
         const Texts& keep, const Shape& raw_shape, bool skips, const std::string& images,
         const Texts& ignore) {
        return data::images(path, {image, label, id, labelled, classes, labels, keep, raw_shape,
                                   skips, images, ignore});
      },
      Long());
  module.def(
      "table",
      [](const std::string& path, const std::string& label, const std::string& id,
         const Texts& columns, bool labelled, const Texts& classes, const Texts& keep, bool skips,
         bool regression, const Texts& ignore, bool categories, bool gaps) {
        const data::TableSet set =
            data::table(path, {label, id, columns, labelled, classes, keep, skips, regression, 0,
                               ignore, false, categories, gaps});
        return std::tuple(set.dataset, set.classes, set.columns);
      },
      Long());
}

}  // namespace

void bind_data(nb::module_& module) {
  const nb::class_<Stage> stage(module, "Stage");
  module.def("python_stage", python_stage);
  module.def(
      "decode_raw",
      [](const std::string& feature, DType dtype, const Shape& shape) {
        return Stage{data::decode_raw(feature, dtype, shape)};
      },
      Quick());
  bind_dataset(module);
  bind_sources(module);
  module.def(
      "split",
      [](const Dataset& dataset, double fraction, const std::string& stratify,
         const std::string& group, std::uint64_t seed) {
        const auto [train, validation] = data::split(dataset, fraction, {stratify, group, seed});
        return std::pair(train, validation);
      },
      Long());
  module.def(
      "folds",
      [](const Dataset& dataset, int count, const std::string& stratify, const std::string& group,
         std::uint64_t seed) {
        std::vector<std::pair<Dataset, Dataset>> all;
        for (const auto& [train, validation] : data::folds(dataset, count, {stratify, group, seed}))
          all.emplace_back(train, validation);
        return all;
      },
      Long());
}

}  // namespace lockstep::python
