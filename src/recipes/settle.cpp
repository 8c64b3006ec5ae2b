// Gives each option that is unset a value. The strongest source comes first: what was given, the
// preset, the architecture's defaults, what suits the data, and last the table's usual values.
#include <algorithm>
#include <array>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "data/image/convert.hpp"
#include "lockstep/models.hpp"
#include "recipes/optimizers.hpp"
#include "recipes/option_values.hpp"
#include "recipes/options.hpp"
#include "recipes/origin.hpp"
#include "recipes/presets.hpp"
#include "recipes/recipe.hpp"
#include "recipes/settle_task.hpp"
#include "train/model_state.hpp"

namespace lockstep::recipes {
namespace {

bool wants_weights(const Options& options) { return options.weights && options.weights != "none"; }

Extent default_size(const Architecture& architecture, const Survey& survey) {
  // A backbone halves an image five times, so it gets at least 64 pixels.
  if (survey.same_size && survey.longest_side <= architecture.largest_kept_size &&
      !(survey.are_thumbnails() && architecture.has_backbone)) {
    return survey.size;
  }
  return survey.are_thumbnails() ? largest_thumbnail : architecture.usual_size;
}

Extent rounded_up(Extent size, std::int64_t multiple) {
  const auto up = [&](std::int64_t side) { return (side + multiple - 1) / multiple * multiple; };
  return {up(size.height), up(size.width)};
}

std::string default_model(const Options& options, const Survey& survey) {
  if (!wants_weights(options)) return survey.are_thumbnails() ? "small-cnn" : "resnet18";
  if (options.weights == "imagenet" || options.weights->empty()) return "resnet18";
  try {
    return models::backbone_name_for(*options.weights);
  } catch (const Error& error) {
    // They have no config.json of timm's, or cannot be had at all, which loading them will report.
    const ErrorKind kind = error.kind();
    if (kind != ErrorKind::not_found && kind != ErrorKind::unavailable &&
        kind != ErrorKind::network && kind != ErrorKind::bad_data) {
      throw;
    }
    return "resnet18";
  }
}

image::Decoding suit_decoding(Options& options, const image::Decoding& found) {
  const auto alpha =
      std::ranges::find(image::alphas(), found.alpha, &Named<image::Alpha>::Entry::second);
  fill_unset(options, {.alpha = alpha->first});
  if (found.black != found.white) {
    fill_unset(options, {.pixel_range = fmt::format("{:.10g}:{:.10g}", found.black, found.white)});
  }
  const auto [black, white] = options.pixel_range ? parse_range(*options.pixel_range) : Range();
  return {image::alphas()[*options.alpha], black, white};
}

image::Format suit_images(Options& options, const Survey& survey, bool is_legacy) {
  // A quantity may be a place or a size, which mirroring or cropping would make wrong.
  if (task_in(options) == Task::regress) fill_unset(options, {.augment = {"none"}});
  if (options.preset) preset_model(options, survey);
  if (!options.model) options.model = default_model(options, survey);
  const Architecture& architecture = find_architecture(*options.model);
  if (options.preset) preset_images(options, architecture, survey);
  fill_unset(options, architecture.defaults);
  fill_unset(options,
             {.size = rounded_up(default_size(architecture, survey), architecture.size_multiple),
              .augment = survey.are_thumbnails() ? Items{"none"} : architecture.photo_augment});
  options.augment = Augmentation(options.augment).kinds();
  return {*options.size, survey.grey && !architecture.has_backbone ? 1 : 3,
          image::fits()[options.fit.value_or(*usual_options().fit)],
          suit_decoding(options, is_legacy ? image::Decoding() : survey.decoding)};
}

void suit_table(Options& options, const TrainingData& data) {
  const auto refuse = [&](const OptionName& option) {
    fail(ErrorKind::usage, "{} is for images, but {} is a table of numbers.", option,
         Subject(data.path), Hint("Leave it out."));
  };
  fill_unset(options, {.model = "mlp"});
  const Architecture& architecture = find_architecture(*options.model);
  if (!architecture.is_fully_connected) refuse(OptionName("model", *options.model));
  for (const char* name : {"size", "fit", "alpha", "pixel_range"}) {
    if (!find_option(name).get(options).empty()) refuse(OptionName(name));
  }
  if (Augmentation(options.augment).kinds() != Items{"none"}) refuse(OptionName("augment"));
  fill_unset(options, architecture.defaults);
  options.augment.clear();
  options.data.label = {data.label_name};
}

void choose_head(Options& options, const Architecture& architecture) {
  if (options.loss == "arcface") fill_unset(options, {.head = "cosine"});
  if (options.head == "cosine") fill_unset(options, {.loss = architecture.cosine_loss});
  if (options.loss == "arcface" && options.head != "cosine") {
    fail(ErrorKind::usage, "{} needs {}.", OptionName("loss", "arcface"),
         OptionName("head", "cosine"));
  }
}

/// Refuses the options that were given and that the architecture has no use for.
void require_applicable(const Options& given, const Architecture& architecture) {
  const OptionName backbone_model("model", "resnet18");
  if (given.backbone && !architecture.defaults.backbone) {
    fail(ErrorKind::usage, "{} needs {}.", OptionName("backbone"), OptionName("model", "delf"),
         Hint("For a classifier, name it with {}.", OptionName("model")));
  }
  if (!architecture.has_backbone && wants_weights(given)) {
    fail(ErrorKind::usage, "{} has no pretrained weights.", architecture.name,
         Hint("Leave out {}.", OptionName("weights")));
  }
  if (!architecture.has_backbone && given.pool) {
    fail(ErrorKind::usage, "{} needs a backbone, such as {}.", OptionName("pool"), backbone_model);
  }
  if (given.pool == token_pooling && architecture.defaults.pool != token_pooling) {
    fail(ErrorKind::usage, "{} needs a ViT, such as {}.", OptionName("pool", token_pooling),
         OptionName("model", "vit_small_patch14_dinov2"));
  }
  if (!is_pretrained(given, architecture) && given.freeze_epochs > 0) {
    fail(ErrorKind::usage, "{} needs a pretrained backbone, such as {}.",
         OptionName("freeze_epochs"), backbone_model);
  }
  if (given.layer_decay.value_or(1) != 1 &&
      (!architecture.has_backbone || architecture.compile != nullptr)) {
    fail(ErrorKind::usage, "{} needs a classifier with a backbone, such as {}.",
         OptionName("layer_decay"), backbone_model);
  }
  if (!architecture.is_fully_connected && (!given.hidden.empty() || given.activation)) {
    fail(ErrorKind::usage, "{} and {} need {}.", OptionName("hidden"), OptionName("activation"),
         OptionName("model", "mlp"));
  }
}

void require_fit_for_training(const Options& options, const TrainingData& data) {
  if (options.weight_decay && options.optimizer != "adamw") {
    fail(ErrorKind::usage, "{} needs {}.", OptionName("weight_decay"),
         OptionName("optimizer", "adamw"));
  }
  if (options.label_smoothing > 0 && options.loss == "arcface") {
    fail(ErrorKind::usage, "{} cannot go with {}.", OptionName("label_smoothing"),
         OptionName("loss", "arcface"));
  }
  if ((*options.keep_best || options.patience) && !data.val && !options.folds) {
    fail(ErrorKind::usage, "{} needs validation data to choose by.",
         OptionName(options.patience ? "patience" : "keep_best"),
         Hint("Give {} or {}.", OptionName("val"), OptionName("val_split")));
  }
}

void require_fit_for_own_step(const Options& options, const Heads& heads) {
  const OptionName model("model", *options.model);
  if (Augmentation(options.augment).mixer() || options.class_weight != "none") {
    fail(ErrorKind::usage, "{} takes no {}, mixup or cutmix.", model, OptionName("class_weight"),
         Hint("Leave them out."));
  }
  for (const char* name : {"label_smoothing", "dropout", "task", "columns", "final_model"}) {
    const OptionRow& row = find_option(name);
    const std::string text = text_of(row, options);
    if (text != row.usual) fail(ErrorKind::usage, "{} takes no {}.", model, OptionName(name, text));
  }
  if (heads.size() > 1) fail(ErrorKind::usage, "{} takes one {}.", model, OptionName("label"));
}

/// The table's usual values, without those that the architecture has no use for.
Options usual_for(const Architecture& architecture, bool is_table, bool has_origin) {
  Options usual = usual_options();
  if (has_origin) usual.weights.reset();
  if (is_table) usual.fit = usual.alpha = std::nullopt;
  if (!architecture.has_backbone) {
    usual.weights = usual.pool = std::nullopt;
    usual.layer_decay.reset();
  }
  if (!architecture.is_fully_connected) {
    usual.hidden.clear();
    usual.activation.reset();
  }
  return usual;
}

void choose_pace(Options& options, const Architecture& architecture, const TrainingData& data) {
  const bool pretrained = is_pretrained(options, architecture);
  const std::int64_t examples = data.train.examples();
  const int epochs = pretrained        ? fine_tuning_epochs(examples)
                     : data.is_table() ? epochs_to_show(30000, examples, 10, 100)
                                       : epochs_to_show(240000, examples, 3, 30);
  const OptimizerKind& optimizer = find_optimizer(*options.optimizer);
  double rate = pretrained ? optimizer.fine_tuning_rate : optimizer.scratch_rate;
  if (rate == 0) rate = pretrained ? architecture.fine_tuning_rate : data.is_table() ? 1e-2 : 2e-3;
  fill_unset(options, {.batch = pretrained ? 32 : scratch_batch(examples),
                       .epochs = *options.freeze_epochs + epochs,
                       .lr = rate});
  if (*options.freeze_epochs > *options.epochs) {
    fail(ErrorKind::usage, "{} is more than all {} {}.",
         OptionName("freeze_epochs", std::to_string(*options.freeze_epochs)), *options.epochs,
         OptionName("epochs"));
  }
}

Named<std::string> summarize(const Options& given, const Options& settled) {
  constexpr std::array main_options = {"preset", "model",  "size",      "augment",
                                       "batch",  "epochs", "optimizer", "lr",
                                       "seed",   "hidden", "activation"};
  Named<std::string> summary;
  const auto add = [&](const OptionRow& row) {
    const std::string text = text_of(row, settled);
    const bool is_on = row.type == OptionInfo::Type::flag && text == "true";
    if (!text.empty()) summary.set(row.name, is_on ? "" : text);
  };
  for (const char* name : main_options) add(find_option(name));
  for (const OptionRow& row : option_table()) {
    const bool shapes_model = row.name == "fit" || row.name == "alpha" ||
                              row.name == "pixel_range" || row.name == "final_model";
    if (row.role != Role::recipe || (row.group == data_group && !shapes_model)) continue;
    if (!row.get(given).empty() || text_of(row, settled) != row.usual) add(row);
  }
  return summary;
}

}  // namespace

int epochs_to_show(std::int64_t wanted, std::int64_t examples, int least, int most) {
  return static_cast<int>(
      std::clamp<std::int64_t>((wanted + examples / 2) / examples, least, most));
}

int fine_tuning_epochs(std::int64_t examples) { return epochs_to_show(6000, examples, 3, 10); }

std::int64_t scratch_batch(std::int64_t examples) { return examples >= 20000 ? 128 : 32; }

Recipe::Recipe(const Options& given, const TrainingData& data)
    : options(given), is_table(data.is_table()), examples(data.train.examples()) {
  if (!data.folds.empty()) options.folds = std::ssize(data.folds);
  const std::optional<Origin> origin =
      options.from ? std::optional(Origin(*options.from)) : std::nullopt;
  if (origin) {
    origin->settle(options, data);
    may_keep_features =
        !cross_validates(options) || !origin->has_the_folds_of(data) || origin->has_one_backbone();
  }
  if (is_table) {
    suit_table(options, data);
  } else {
    const Survey survey(data.train);
    has_photos = !survey.are_thumbnails();
    format = suit_images(options, survey, data.is_legacy);
    if (!given.fit) kept_by_unasked_crop = survey.kept_by_crop(format.size);
    if (origin && !find_architecture(*options.model).has_backbone) {
      format.channels = first_image_format(origin->model_for(data))->channels;
    }
  }
  if (data.pixels.empty()) options.columns = data.feature_columns();
  augmentation = Augmentation(options.augment);
  const Architecture& architecture = find_architecture(*options.model);
  settle_task(options, data);
  choose_head(options, architecture);
  if (options.patience) fill_unset(options, {.keep_best = true});
  if ((options.group || options.fold_column) && cross_validates(options) &&
      architecture.compile == nullptr) {
    fill_unset(options, {.final_model = false});
  }
  require_applicable(given, architecture);
  if (options.preset) preset_training(options, architecture, data);
  if (options.weight_decay) fill_unset(options, {.optimizer = "adamw"});
  fill_unset(options, usual_for(architecture, is_table, options.from.has_value()));
  require_fit_for_training(options, data);
  if (architecture.compile != nullptr) require_fit_for_own_step(options, data.heads);
  choose_pace(options, architecture, data);
  if (!given.ema) options.ema = preset_ema(options, examples);
  summary = summarize(given, options);
}

Options settle(const std::string& data, const Options& options, Location where) {
  const CallSite site(where);
  const Options given = validated(options);
  Options quiet = given;
  quiet.verbose = false;
  Options settled = Recipe(given, TrainingData::open(data, quiet)).options;
  settled.running = running_options(given);
  return settled;
}

}  // namespace lockstep::recipes
