// The recipes, whose options come as text, as the tool's do.
#include "data/sources/offered.hpp"
#include "module.hpp"
#include "recipes/option_table.hpp"

namespace lockstep::python {
namespace {

using namespace recipes;
using recipes::PredictOptions;
using Text = const std::string&;

Options options_from(const Named<Texts>& given, const Texts& more, bool verbose) {
  Options options;
  for (const auto& [name, items] : given) set_option(options, name, items);
  options.data.more = more;
  options.verbose = verbose;
  return options;
}

Named<Texts> options_as_text(const Options& options) {
  Named<Texts> all;
  for (const OptionRow& row : option_table()) {
    if (Items items = row.get(options); !items.empty()) all.set(row.name, std::move(items));
  }
  return all;
}

/// A column of numbers, in which NaN is a gap, or of text.
using Column = std::pair<nb::ndarray<const double, nb::ndim<1>, nb::c_contig>, Texts>;

/// The table as CSV, which is the form in which the library reads any table.
std::string as_csv(const Texts& header, const std::vector<Column>& columns, std::size_t rows) {
  std::string text;
  const auto add_quoted = [&](const std::string& cell) {
    text += '"';
    for (const char c : cell)
      text.append(c == '"' ? 2 : 1, c == '\n' || c == '\r' || c == 0 ? ' ' : c);
    text += "\",";
  };
  std::ranges::for_each(header, add_quoted);
  for (std::size_t row = 0; row < rows; ++row) {
    text.back() = '\n';
    for (const auto& [numbers, words] : columns) {
      if (!words.empty()) {
        add_quoted(words.at(row));
      } else if (std::isnan(numbers(row))) {
        text += "NA,";
      } else {
        fmt::format_to(std::back_inserter(text), "{},", numbers(row));
      }
    }
  }
  text.back() = '\n';
  return text;
}

/// Python ends the offer, whoever still refers to it.
struct Offer {
  std::unique_ptr<data::Offered> offered;
};

void bind_run(nb::module_& module) {
  using Self = const Run&;
  nb::class_<PredictOptions>(module, "PredictOptions")
      .def("__init__", [](PredictOptions* self, const Options& reading, std::int64_t batch,
                          int flips, const Texts& with, bool probabilities, bool formula_guard,
                          bool average_folds, Text task, Text like, Text form) {
        new (self) PredictOptions{reading.data,
                                  batch,
                                  static_cast<Flips>(flips),
                                  {with.begin(), with.end()},
                                  probabilities,
                                  formula_guard,
                                  average_folds,
                                  task,
                                  like,
                                  form};
      });
  nb::class_<Run>(module, "Run")
      .def(
          "__init__", [](Run* self, Text folder) { new (self) Run(folder); }, Long())
      .def_prop_ro("folder", [](Self self) { return self.folder().string(); })
      .def("model", [](Self self) { return self.model(); })
      .def("options", [](Self self) { return options_as_text(self.options()); })
      .def(
          "scores", [](Self self) { return self.scores(); }, Long())
      .def(
          "report", [](Self self) { return self.report(); }, Long())
      .def(
          "evaluate",
          [](Self self, Text data, const PredictOptions& how) {
            return self.evaluate(
                data, {how.data, how.batch, how.flips, how.with, how.average_folds, how.task});
          },
          Long())
      .def(
          "predict",
          [](Self self, Text data, const PredictOptions& how) {
            Predictions all = self.predict(data, how);
            return std::tuple(std::move(all.ids), std::move(all.labels),
                              std::move(all.probabilities), std::move(all.table));
          },
          Long())
      .def(
          "write_predictions",
          [](Self self, Text data, Text file, const PredictOptions& how) {
            self.write_predictions(data, file, how);
          },
          Long())
      .def(
          "retrieve",
          [](Self self, Text index, Text queries, const PredictOptions& how, std::int64_t top,
             bool rerank, std::int64_t shortlist, Text out, Text save_index, Text picture) {
            const Matches matches =
                self.retrieve(index, queries,
                              {how.data, how.batch, top, rerank, shortlist, out, save_index,
                               picture, how.formula_guard, how.like});
            return std::tuple(matches.queries, matches.found, matches.scores);
          },
          Long())
      .def(
          "embed",
          [](Self self, Text data, const PredictOptions& how, Text out) {
            Embeddings all =
                self.embed(data, {how.data, how.batch, out, {}, {}, how.formula_guard});
            return std::pair(std::move(all.ids), std::move(all.features));
          },
          Long())
      .def(
          "explain",
          [](Self self, Text data, const PredictOptions& how, Text out, Text head) {
            Explanations all =
                self.explain(data, {how.data, how.batch, out, head, how.formula_guard});
            return std::tuple(std::move(all.ids), std::move(all.labels),
                              std::move(all.probabilities), std::move(all.heat_maps));
          },
          Long())
      .def(
          "suspect_labels",
          [](Self self) {
            std::vector<std::tuple<std::string, std::string, std::string, std::string, double>> all;
            for (const auto& [id, head, label, suggestion, probability] : self.suspect_labels()) {
              all.emplace_back(id, head, label, suggestion, probability);
            }
            return all;
          },
          Long())
      .def(
          "export",
          [](Self self, Text file, Text format, std::int64_t batch) {
            self.export_to(file, {format, batch});
          },
          Long());
}

}  // namespace

void bind_recipes(nb::module_& module) {
  module.def("list_options", [] {
    std::vector<std::tuple<std::string, int, bool, Texts, std::string, std::string, bool>> all;
    for (const OptionInfo& option : list_options()) {
      all.emplace_back(option.name, static_cast<int>(option.type), option.is_list, option.choices,
                       option.help, option.when_unset, option.group == data_group);
    }
    return all;
  });
  nb::class_<Options>(module, "Options")
      .def(
          "__init__",
          [](Options* self, const Named<Texts>& given, const Texts& more, bool verbose) {
            new (self) Options(options_from(given, more, verbose));
          },
          Quick());

  nb::class_<Offer>(module, "Offer")
      .def_prop_ro("name", [](const Offer& self) { return self.offered->name(); })
      .def("close", [](Offer& self) { self.offered.reset(); });
  module.def(
      "offer_table",
      [](Text what, const Texts& header, const std::vector<Column>& columns, std::size_t rows) {
        return Offer{std::make_unique<data::Offered>(what, as_csv(header, columns, rows))};
      },
      Long());
  module.def(
      "offer_records",
      [](Text what, const data::Dataset& records) {
        return Offer{std::make_unique<data::Offered>(what, records)};
      },
      Quick());

  bind_run(module);
  module.def(
      "embed",
      [](Text backbone, Text data, const Options& options, std::int64_t batch, Text out,
         bool formula_guard) {
        Embeddings all =
            embed(backbone, data,
                  {options.data, batch, out, options.size, options.weights, formula_guard});
        return std::pair(std::move(all.ids), std::move(all.features));
      },
      Long());
  module.def(
      "train", [](Text data, const Options& options) { return train(data, options); }, Long());
  module.def(
      "scan_recipe",
      [](Text data, const tune::Space& space, const Options& options,
         const std::optional<std::string>& metric, std::int64_t trials, double fraction,
         bool halving, int parallel) {
        return scan(data, space, options, {metric, trials, fraction, halving, parallel});
      },
      Long());
}

}  // namespace lockstep::python
