#include "recipes/cases.hpp"

#include "core/fail.hpp"
#include "data/skipping.hpp"
#include "io/csv_writer.hpp"
#include "recipes/model_parts.hpp"
#include "recipes/option_values.hpp"
#include "recipes/predictions.hpp"
#include "recipes/predictor.hpp"
#include "train/model_state.hpp"

namespace lockstep::recipes {
namespace {

using Taker = std::function<void(const Case&)>;

/// Nothing for an example that is too bad to have one.
std::optional<std::string> id_of(const data::Examples& examples, std::int64_t position) {
  try {
    return examples.peek(position, "id")["id"].values<std::string>()[0];
  } catch (const Error& error) {
    if (!data::is_bad_example(error)) throw;
    return std::nullopt;
  }
}

void predict_each(const Model& model, const data::Dataset& examples, std::int64_t batch,
                  const std::function<void()>& pause, const Taker& take) {
  const std::vector<std::string> heads = model.output_names();
  std::vector<std::string> keep = {"id"};
  for (const std::string& head : heads) keep.push_back(actual_feature(head));
  std::int64_t done = 0;
  const auto take_batch = [&](const Arrays& rows) {
    for (std::int64_t row = 0; row < rows["id"].elements(); ++row, ++done) {
      for (std::size_t i = 0; i < heads.size(); ++i) {
        take({i, rows["id"].values<std::string>()[row], done, rows[heads[i]].row(row).values(),
              rows[actual_feature(heads[i])].row(row).cast(f32).values()});
      }
    }
  };
  run_padded(predict_step(model, Outputs::of(model).step()),
             with_actual_features(examples, heads).batch(batch),
             {.keep = keep, .before_each = pause, .after_each = take_batch});
}

void read_each(const std::filesystem::path& file, const TrainingData& data, const Taker& take) {
  const std::size_t first_value = 1 + (data.schema.task == Task::regress ? 0 : data.heads.size());
  std::size_t width = first_value + 1;
  for (const auto& [head, classes] : data.heads) width += classes.size();
  const data::SharedExamples source = state_of(data.train).open_pass(0);
  std::int64_t position = -1;
  bool is_header = true;
  io::for_each_csv_row(file, [&](const io::CsvRow& row) {
    if (std::exchange(is_header, false)) return;
    // Examples that were skipped, or are in no fold, have no row.
    std::optional<std::string> id;
    while (row.size() == width && ++position < source->size()) {
      id = id_of(*source, position);
      if (id && io::guarded_cell(*id) == row[0]) break;
      id.reset();
    }
    if (!id) fail(ErrorKind::bad_data, "{} does not match the data.", Subject(file));
    std::size_t cell = first_value;
    std::size_t number = 0;
    for (const auto& [head, classes] : data.heads) {
      std::vector<float> values(classes.size());
      for (float& each : values) each = as_number<float>(row[cell++]).value_or(0);
      take({number++, *id, position, values, source->peek(position, head)[head].cast(f32).values(),
            as_number<int>(row.back()).value_or(0)});
    }
  });
}

}  // namespace

Cases Cases::predicted(const Job& job, const data::Dataset& part,
                       const std::function<void()>& pause) {
  const std::int64_t batch = *job.recipe.options.batch;
  if (!job.ends_on_features()) {
    const data::Dataset sound = good_examples(job.model.strategy(), job.recipe.prepared(part));
    return {std::bind_front(predict_each, job.model, sound, batch, pause), sound};
  }
  const KeptFeatures kept = job.kept->val.value_or(job.kept->train);
  return {
      std::bind_front(predict_each, heads_model_of(job.model), kept.rows_for(part), batch, pause),
      job.recipe.prepared(kept.sound_images(part))};
}

Cases Cases::out_of_fold(const Job& job, const RunFolder& folder) {
  return {std::bind_front(read_each, folder.out_of_fold(), job.data),
          job.recipe.prepared(job.data.train)};
}

}  // namespace lockstep::recipes
