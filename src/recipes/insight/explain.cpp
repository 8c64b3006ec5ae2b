// Heat maps for a run's predictions on some data, and their files.
#include "core/call_site.hpp"
#include "io/csv_writer.hpp"
#include "recipes/insight/heat_maps.hpp"
#include "recipes/output.hpp"
#include "recipes/run.hpp"
#include "recipes/run_data.hpp"
#include "recipes/saved_task.hpp"
#include "strategy/ranks.hpp"
#include "train/feeding.hpp"
#include "train/model_state.hpp"

namespace lockstep::recipes {
namespace {

/// The example's number, and what any file system takes of its id.
std::string file_name(std::size_t number, const std::string& id) {
  constexpr std::size_t longest = 60;
  std::string stem = std::filesystem::path(id).stem().string().substr(0, longest);
  std::ranges::replace_if(
      stem, [](unsigned char c) { return std::isalnum(c) == 0 || c > 127; }, '_');
  return fmt::format("{:06}-{}.png", number, stem);
}

void require_outside(const std::filesystem::path& out, const std::string& data) {
  std::error_code ignored;
  if (!std::filesystem::is_directory(data, ignored)) return;
  const auto way = std::filesystem::relative(std::filesystem::absolute(out), data, ignored);
  if (way.empty() || *way.begin() == "..") return;
  fail(ErrorKind::usage, "{} lies in {}, where the heat maps would be taken for data.",
       Subject(out), data, Hint("Choose another {}.", OptionName("out")));
}

/// Removes the maps that an earlier call listed. Any other file of the list's name is an error.
void clear_earlier(const std::filesystem::path& list) {
  if (!io::is_taken(list)) return;
  if (!io::first_line_of(list).starts_with("id,file,prediction,")) io::fail_in_the_way(list);
  io::Paths maps;
  io::for_each_csv_row(list, [&](const io::CsvRow& row) {
    if (row.size() > 1 && row[1] == file_name(maps.size() + 1, io::unguarded_cell(row[0]))) {
      maps.push_back(list.parent_path() / row[1]);
    }
  });
  io::remove_files(maps);
}

Array side_by_side(const Array& pixels, const Array& heat_map) {
  constexpr std::int64_t least_height = 192;
  const std::int64_t zoom = (least_height - 1) / pixels.shape()[0] + 1;
  const Array left = image::convert(pixels.cast(u8),
                                    {.size = {zoom * pixels.shape()[0], zoom * pixels.shape()[1]}});
  const Array right = with_heat_map(left, heat_map);
  std::vector<Array> halves;
  for (std::int64_t y = 0; y < left.shape()[0]; ++y)
    halves.insert(halves.end(), {left.row(y), right.row(y)});
  return concatenate(halves).reshape(left.shape().with(1, 2 * left.shape()[1]));
}

}  // namespace

Explanations Run::explain(const std::string& data, const ExplainOptions& options,
                          Location where) const {
  const CallSite site(where);
  const Strategy strategy = model().strategy();
  const Scope scope = strategy.scope();
  require_count("batch", options.batch);
  if (!takes_images(model())) {
    fail(ErrorKind::usage, "heat maps are for images, and {} takes a table's rows.",
         Subject(folder()));
  }
  const Model model = model_with_task(*this, "");
  const Outputs outputs = Outputs::of(model);
  const std::string head = options.head.empty() ? outputs.heads.begin()->first : options.head;
  if (!outputs.heads.contains(head)) {
    fail(ErrorKind::usage, "the run has no head \"{}\".", head, OptionName("head"),
         Hint("Heads go by their labels' names: {}.", quoted_list(outputs.heads.names())));
  }
  const std::vector<std::string>& units = outputs.heads[head];
  InputFiles inputs;
  inputs.add(files_of(*this));
  const data::Dataset examples = open_for(*this, outputs, data, options.data, {}, inputs).examples;
  const std::filesystem::path list = options.out / "index.csv";
  std::optional<io::CsvWriter> index;
  if (!options.out.empty()) {
    require_outside(options.out, data);
    for (const std::string& more : options.data.more) require_outside(options.out, more);
    prepare_file("out", list, inputs);
    on_chief(strategy, "heat maps", [&] {
      clear_earlier(list);
      index.emplace(list, CsvOptions{options.formula_guard})
          .write({"id", "file", "prediction",
                  outputs.task == Task::regress ? "value" : "probability"});
    });
  }

  const std::string input = model.input_names()[0];
  Explanations all;
  std::vector<Array> maps;
  std::vector<Array> values;
  const auto take = [&](const Arrays& rows) {
    const std::size_t first = all.ids.size();
    std::ranges::copy(rows["id"].values<std::string>(), std::back_inserter(all.ids));
    for (const std::int32_t unit : rows["unit"].values<std::int32_t>())
      all.labels.push_back(units.at(unit));
    maps.push_back(rows["heat_map"]);
    values.push_back(rows["value"]);
    on_chief(strategy, "heat maps", [&] {
      for (std::int64_t i = 0; index && i < rows["id"].elements(); ++i) {
        const std::string name = file_name(first + i + 1, all.ids[first + i]);
        image::write(options.out / name, side_by_side(rows[input].row(i), rows["heat_map"].row(i)));
        index->write({all.ids[first + i], name, all.labels[first + i],
                      fmt::format("{:.4g}", rows["value"].at(i))});
      }
    });
  };
  const Function step = strategy.function([&](const Tensors& batch) {
    Tensors fed;
    for (const std::string& name : model.input_names()) fed.set(name, batch[name]);
    return explained(model, head, fed);
  });
  run_padded(step, as_batches(model, examples, options.batch, Mode::inference),
             {.keep = {"id", input}, .after_each = take});
  on_chief(strategy, "heat maps", [&] {
    if (!index) return;
    index->commit(true);
    note(fmt::format("Wrote the heat maps to {}", options.out.string()));
  });
  all.heat_maps = concatenate(maps);
  all.probabilities = concatenate(values);
  return all;
}

}  // namespace lockstep::recipes
