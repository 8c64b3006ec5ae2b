#include "tune/trial.hpp"

#include <charconv>

#include "core/fail.hpp"
#include "io/file.hpp"

namespace lockstep::tune {
namespace {

template <class T>
T parse(const std::string& text, const Name& parameter) {
  T value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size()) return value;
  throw Misuse(ErrorKind::wrong_type,
               fmt::format("\"{}\" is {}, which is not {}.", parameter.text, text,
                           std::is_integral_v<T> ? "an int" : "a number"),
               {.hint = fmt::format("Change its values, or read it with {}.",
                                    std::is_integral_v<T> ? "real() or text()" : "text()")},
               parameter.where);
}

}  // namespace

std::int64_t Trial::number() const { return state_->number; }

std::string Trial::text(const Name& parameter) const {
  if (const std::string* value = state_->parameters.find(parameter.text)) return *value;
  throw Misuse(
      ErrorKind::unknown_name, fmt::format("the space has no parameter \"{}\".", parameter.text),
      {.hint = fmt::format("Its parameters are {}.", quoted_list(state_->parameters.names()))},
      parameter.where);
}

double Trial::real(const Name& parameter) const {
  return parse<double>(text(parameter), parameter);
}

int Trial::integer(const Name& parameter) const { return parse<int>(text(parameter), parameter); }

int Trial::epochs(int full) const {
  return static_cast<int>((full + state_->divisor - 1) / state_->divisor);
}

FitCheckpoints Trial::checkpoints() const {
  // The start and the end are saved in any case, and a short trial needs no more.
  return {.folder = state_->folder / checkpoints_folder / std::to_string(++state_->fits),
          .every = std::chrono::minutes(1),
          .keep = 2};
}

std::filesystem::path Trial::folder() const {
  io::make_folders(state_->folder);
  return state_->folder;
}

void Trial::save(const Model& model, Location where) const {
  model.save(state_->folder, {.overwrite = true}, where);
}

}  // namespace lockstep::tune
