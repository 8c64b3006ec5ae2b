#include "recipes/report/findings.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "core/fail.hpp"
#include "data/skipping.hpp"
#include "html/html.hpp"
#include "io/csv_writer.hpp"
#include "recipes/option_values.hpp"
#include "train/feeding.hpp"
#include "train/model_state.hpp"

namespace lockstep::recipes {
namespace {

constexpr std::size_t most_mistakes = 24;
constexpr std::size_t most_in_matrix = 30;
constexpr std::size_t most_in_table = 200;
constexpr std::int64_t thumbnail_width = 128;

Array thumbnail_of(const Array& pixels) {
  const std::int64_t height =
      std::clamp<std::int64_t>(thumbnail_width * pixels.shape()[0] / pixels.shape()[1], 1, 256);
  return image::convert(pixels, {.size = {height, thumbnail_width}});
}

void count(Findings& findings, std::span<const float> probabilities, int label,
           const std::string& id, std::int64_t position) {
  const auto likeliest = std::ranges::max_element(probabilities);
  const auto guess = static_cast<int>(likeliest - probabilities.begin());
  ++findings.confusion[{label, guess}];
  std::vector<Findings::Mistake>& worst = findings.worst;
  const auto place =
      std::ranges::upper_bound(worst, *likeliest, std::greater(), &Findings::Mistake::confidence);
  if (guess == label || place - worst.begin() == most_mistakes) return;
  worst.insert(place, {id, label, guess, *likeliest, position});
  if (worst.size() > most_mistakes) worst.pop_back();
}

std::vector<Findings> blank_findings(const Model& model) {
  std::vector<Findings> all;
  for (const std::string& head : model.output_names()) all.push_back({head, model.classes(head)});
  return all;
}

void add_thumbnails(std::vector<Findings>& all, const data::Dataset& pictured) {
  for (Findings& findings : all) {
    for (Findings::Mistake& mistake : findings.worst) {
      const Arrays example = pictured.example(mistake.position);
      if (const Array* pixels = example.find("image")) mistake.thumbnail = thumbnail_of(*pixels);
    }
  }
}

/// Nothing for an example that is too bad to have one.
std::optional<std::string> id_of(const data::Examples& examples, std::int64_t position) {
  try {
    return examples.peek(position, "id")["id"].values<std::string>()[0];
  } catch (const Error& error) {
    if (!data::is_bad_example(error)) throw;
    return std::nullopt;
  }
}

struct Tally {
  [[nodiscard]] std::int64_t errors() const { return labelled + guessed - 2 * hits; }

  std::int64_t hits = 0;
  std::int64_t labelled = 0;
  std::int64_t guessed = 0;
};

/// The classes that occur, in their own order; of too many, those in the most errors.
std::vector<int> chosen_classes(const std::map<int, Tally>& tallies, std::size_t most) {
  std::vector<int> numbers;
  numbers.reserve(tallies.size());
  for (const auto& [number, tally] : tallies) numbers.push_back(number);
  std::ranges::sort(numbers, {},
                    [&](int number) { return std::pair(-tallies.at(number).errors(), number); });
  numbers.resize(std::min(numbers.size(), most));
  std::ranges::sort(numbers);
  return numbers;
}

std::string heading(const std::string& title, std::size_t shown, std::size_t all) {
  const std::string part =
      fmt::format("<p>The {} of {} classes that are in the most errors.</p>", shown, all);
  return "<h3>" + title + "</h3>" + (shown < all ? part : "");
}

std::string class_table(const Findings& findings, const std::map<int, Tally>& tallies,
                        const std::string& unit) {
  const auto share = [](std::int64_t part, std::int64_t whole) {
    return whole == 0
               ? "–"
               : fmt::format("{:.3f}", static_cast<double>(part) / static_cast<double>(whole));
  };
  std::vector<std::vector<std::string>> rows = {{"class", unit, "precision", "recall", "F1"}};
  for (const int number : chosen_classes(tallies, most_in_table)) {
    const auto& [hits, labelled, guessed] = tallies.at(number);
    rows.push_back({findings.classes[number], std::to_string(labelled), share(hits, guessed),
                    share(hits, labelled), share(2 * hits, labelled + guessed)});
  }
  return heading("Scores for each class", rows.size() - 1, tallies.size()) + html::table(rows);
}

std::string matrix(const Findings& findings, const std::map<int, Tally>& tallies) {
  const std::vector<int> numbers = chosen_classes(tallies, most_in_matrix);
  std::string text = R"(<div class="scroll"><table class="matrix"><tr><th>label ╲ guess</th>)";
  for (const int guess : numbers) {
    text += fmt::format(R"(<th scope="col">{}</th>)", html::escaped(findings.classes[guess]));
  }
  for (const int label : numbers) {
    text +=
        fmt::format("</tr>\n<tr><th scope=\"row\">{}</th>", html::escaped(findings.classes[label]));
    for (const int guess : numbers) {
      const auto cell = findings.confusion.find({label, guess});
      if (cell == findings.confusion.end()) {
        text += "<td></td>";
        continue;
      }
      const double share =
          static_cast<double>(cell->second) / static_cast<double>(tallies.at(label).labelled);
      text += fmt::format(R"td(<td style="background: rgb({} / {:.2f})">{}</td>)td",
                          label == guess ? "40 130 230" : "235 110 30",
                          0.1 + 0.5 * std::sqrt(share), cell->second);
    }
  }
  return heading("Confusion matrix", numbers.size(), tallies.size()) + text +
         "</tr></table></div>\n";
}

std::string mistake_table(const Findings& findings) {
  std::vector<std::vector<std::string>> rows = {{"id", "label", "taken for", "probability"}};
  for (const Findings::Mistake& mistake : findings.worst) {
    rows.push_back({mistake.id, findings.classes[mistake.label], findings.classes[mistake.guess],
                    fmt::format("{:.0f}%", 100 * mistake.confidence)});
  }
  return html::table(rows);
}

std::string gallery(const Findings& findings) {
  std::string text = "<h3>The most confident mistakes</h3>";
  if (findings.worst.empty()) return text + "<p>There are none.</p>\n";
  if (!findings.worst[0].thumbnail) return text + mistake_table(findings);
  text += "<div class=\"gallery\">\n";
  for (const auto& [id, label, guess, confidence, position, thumbnail] : findings.worst) {
    text += fmt::format(
        "<figure>{}<figcaption><b>{}</b> taken for <b>{}</b>, "
        "{:.0f}%<br>{}</figcaption></figure>\n",
        html::picture(image::encode_jpeg(*thumbnail, 85), id),
        html::escaped(findings.classes[label]), html::escaped(findings.classes[guess]),
        100 * confidence, html::escaped(id));
  }
  return text + "</div>\n";
}

}  // namespace

std::vector<Findings> examine(const Model& model, const data::Dataset& examples,
                              const data::Dataset& pictured, std::int64_t batch,
                              const std::function<void()>& pause) {
  std::vector<Findings> all = blank_findings(model);
  // A head's labels go by its name, which is also that of its output.
  const auto renamed = [](const std::string& head) { return "true/" + head; };
  std::vector<std::string> keep = {"id"};
  for (const Findings& findings : all) keep.push_back(renamed(findings.head));
  const data::Dataset labelled =
      examples.map([heads = model.output_names(), renamed](Arrays example) {
        for (const std::string& head : heads) example.set(renamed(head), example[head]);
        return example;
      });
  std::int64_t done = 0;
  const auto count_batch = [&](const Arrays& rows) {
    for (std::int64_t row = 0; row < rows["id"].elements(); ++row, ++done) {
      for (Findings& findings : all) {
        count(findings, rows[findings.head].row(row).values(),
              static_cast<int>(rows[renamed(findings.head)].at(row)),
              rows["id"].values<std::string>()[row], done);
      }
    }
  };
  run_padded(predict_step(model, {.probabilities = true}), labelled.batch(batch),
             {.keep = keep, .before_each = pause, .after_each = count_batch});
  add_thumbnails(all, pictured);
  return all;
}

std::vector<Findings> examine_out_of_fold(const std::filesystem::path& file, const Model& model,
                                          const data::Dataset& examples,
                                          const data::Dataset& pictured) {
  std::vector<Findings> all = blank_findings(model);
  std::size_t width = 2 + all.size();
  for (const Findings& findings : all) width += findings.classes.size();
  const data::SharedExamples source = state_of(examples).open_pass(0);
  std::int64_t position = -1;
  bool is_header = true;
  io::for_each_csv_row(file, [&](const io::CsvRow& row) {
    if (std::exchange(is_header, false)) return;
    // Skipped examples have no row.
    std::optional<std::string> id;
    while (row.size() == width && ++position < source->size()) {
      id = id_of(*source, position);
      if (id && io::guarded_cell(*id) == row[0]) break;
      id.reset();
    }
    if (!id) fail(ErrorKind::bad_data, "{} does not match the data.", Subject(file));
    std::size_t cell = 1 + all.size();
    for (Findings& findings : all) {
      std::vector<float> probabilities(findings.classes.size());
      for (float& each : probabilities) each = as_number<float>(row[cell++]).value_or(0);
      const double label = source->peek(position, findings.head)[findings.head].item();
      count(findings, probabilities, static_cast<int>(label), *id, position);
    }
  });
  add_thumbnails(all, pictured);
  return all;
}

std::string to_html(const Findings& findings, const std::string& unit) {
  std::map<int, Tally> tallies;
  for (const auto& [cell, examples] : findings.confusion) {
    tallies[cell.first].labelled += examples;
    tallies[cell.second].guessed += examples;
    if (cell.first == cell.second) tallies[cell.first].hits += examples;
  }
  return fmt::format("<div class=\"columns\"><div>{}</div><div>{}</div></div>\n{}",
                     class_table(findings, tallies, unit), matrix(findings, tallies),
                     gallery(findings));
}

}  // namespace lockstep::recipes
