#include "recipes/option_table.hpp"

#include "data/image/convert.hpp"
#include "models/backbone_table.hpp"
#include "recipes/architectures.hpp"
#include "recipes/augmentation.hpp"
#include "recipes/optimizers.hpp"
#include "recipes/option_binding.hpp"
#include "recipes/presets.hpp"
#include "recipes/running.hpp"
#include "strategy/names.hpp"
#include "train/task_scoring.hpp"

namespace lockstep::recipes {
namespace {

using Rows = std::vector<OptionRow>;

Items of_all_tasks(Items (*names_of)(Task)) {
  Items all;
  for (const auto& [name, task] : tasks()) {
    std::ranges::copy_if(names_of(task), std::back_inserter(all), [&](const std::string& each) {
      return std::ranges::count(all, each) == 0;
    });
  }
  return all;
}

Rows general_rows() {
  return {
      row_for(&Options::out, {.name = "out",
                              .help = "The folder to save the run in (required)",
                              .placeholder = "RUN",
                              .role = Role::shared,
                              .foreign_names = {"output"}}),
      row_for(&Options::preset,
              {.name = "preset",
               .help = "fast trains a head on a frozen backbone, and best then fine-tunes it all",
               .choices = preset_names()})};
}

Rows goal_rows() {
  return {
      row_for(&Options::task,
              {.name = "task",
               .help = "What to learn: a class, any number of tags, or quantities",
               .choices = tasks().names(),
               .usual = "classify",
               .aliases = {{"classification", "classify"}, {"regression", "regress"}}}),
      row_for(&Options::metric, {.name = "metric",
                                 .help = "Further scores; the first decides which epoch is best",
                                 .choices = of_all_tasks(metric_names),
                                 .foreign_names = {"metrics", "monitor"},
                                 .aliases = {{"f1", "macro_f1"},
                                             {"recall", "macro_recall"},
                                             {"roc_auc", "auc"},
                                             {"exact_auc", "auc"},
                                             {"kappa", "quadratic_kappa"},
                                             {"qwk", "quadratic_kappa"},
                                             {"r2_score", "r2"}}}),
      row_for(&Options::head_weights,
              {.name = "head_weights",
               .help = "Each label's weight in a metric's mean over the heads, comma-separated",
               .when_unset = "equal",
               .least = 0}),
      row_for(&Options::class_names,
              {.name = "class_names",
               .help = "Names for numbered classes: a line for each, or pairs in CSV or JSON",
               .placeholder = "FILE",
               .role = Role::place})};
}

Rows data_rows() {
  return {
      row_for(
          &DataOptions::image,
          {.name = "image", .help = "The image's feature or column, if it is not found by itself"}),
      row_for(
          &DataOptions::label,
          {.name = "label",
           .help = "The label's feature or column; repeat it for several heads, tags or targets"}),
      row_for(&DataOptions::id, {.name = "id", .help = "The id's feature or column"}),
      row_for(&DataOptions::ignore,
              {.name = "ignore", .help = "Columns or features to pass over, comma-separated"}),
      row_for(&DataOptions::images,
              {.name = "images",
               .help = "The folder of a list's images, if it is not found by itself",
               .placeholder = "DIR",
               .role = Role::place}),
      row_for(
          &DataOptions::raw_shape,
          {.name = "raw_shape",
           .help = "The shape of images that are stored as bare pixels, or as a table's columns"}),
      row_for(&DataOptions::skip_bad_records,
              {.name = "skip_bad_records",
               .help = "Count the examples that cannot be read, and go on",
               .role = Role::fixed_in_scan}),
      row_for(&Options::val, {.name = "val",
                              .help = "Data to score after each epoch",
                              .placeholder = "DATA",
                              .role = Role::place,
                              .foreign_names = {"validation_data"}}),
      row_for(&Options::val_split,
              {.name = "val_split",
               .help = "The share of each class to set aside, in the place of validation data",
               .placeholder = "FRACTION",
               .least = 0.001,
               .most = 0.999,
               .foreign_names = {"validation_split"}}),
      row_for(&Options::folds,
              {.name = "folds",
               .help = "Score by k-fold cross-validation, in the place of validation data",
               .least = 2}),
      row_for(&Options::group,
              {.name = "group",
               .help = "A column, such as a patient's, whose examples stay on one side of a split",
               .placeholder = "COLUMN",
               .foreign_names = {"groups"}}),
      row_for(&Options::fold_column,
              {.name = "fold_column",
               .help = "A column that gives each example's fold; -1 is in none",
               .placeholder = "COLUMN"}),
      row_for(
          &Options::only_fold,
          {.name = "only_fold",
           .help = "Train this fold alone: its number from 1, or its value in the folds' column",
           .placeholder = "FOLD",
           .foreign_names = {"fold"}}),
      row_for(
          &Options::final_model,
          {.name = "final_model",
           .help = "After the folds, train on all data; with =false the run is the folds' average",
           .usual = "true",
           .when_unset = "true; false with a group or a folds' column"}),
      row_for(&Options::unlabelled, {.name = "unlabelled",
                                     .help = "More data to train on, which has pseudo-labels",
                                     .placeholder = "DATA",
                                     .role = Role::place,
                                     .foreign_names = {"unlabeled"}}),
      row_for(&Options::pseudo_labels, {.name = "pseudo_labels",
                                        .help = "What predict wrote for the unlabelled data",
                                        .placeholder = "FILE",
                                        .role = Role::place}),
      row_for(&Options::min_confidence,
              {.name = "min_confidence",
               .help = "The least probability of a pseudo-label that is used",
               .when_unset = "0.9, if the file has probabilities",
               .placeholder = "FRACTION",
               .least = 0,
               .most = 1}),
      row_for(&Options::columns,
              {.name = "columns",
               .help = "Columns to learn from, in a table or beside a list's images",
               .when_unset = "all of a table's"}),
      row_for(&Options::size, {.name = "size",
                               .help = "The size that images are brought to",
                               .when_unset = "from the data",
                               .foreign_names = {"image_size", "img_size"}}),
      row_for(&Options::fit, {.name = "fit",
                              .help = "How an image of other proportions is brought to that size",
                              .choices = image::fits().names(),
                              .usual = "crop"}),
      row_for(&Options::alpha, {.name = "alpha",
                                .help = "Drop transparency, or lay images on white or black",
                                .choices = image::alphas().names(),
                                .usual = "drop",
                                .when_unset = "drop, unless the picture is in the alpha channel"}),
      row_for(&Options::pixel_range,
              {.name = "pixel_range",
               .help = "The values of black and white in 16-bit or float images",
               .when_unset = "from the data",
               .placeholder = "BLACK:WHITE",
               .check = [](const std::string& text) { parse_range(text); }}),
      row_for(&Options::augment, {.name = "augment",
                                  .help = "Random changes, comma-separated",
                                  .choices = augmentation_names(),
                                  .when_unset = "flip for photos"})};
}

Rows model_rows() {
  return {
      row_for(&Options::model,
              {.name = "model",
               .help = "The network",
               .choices = architecture_names(),
               .when_unset =
                   "that of the weights, or resnet18; small-cnn up to 64 pixels; mlp for a table"}),
      row_for(&Options::weights,
              {.name = "weights",
               .help = "A repository on huggingface.co, a safetensors file, imagenet or none",
               .usual = "imagenet",
               .placeholder = "NAME|FILE"}),
      row_for(&Options::from,
              {.name = "from",
               .help = "A run whose weights to start from, with its head if the classes match",
               .placeholder = "RUN"}),
      row_for(&Options::backbone, {.name = "backbone",
                                   .help = "The network inside delf",
                                   .choices = models::delf_backbone_names(),
                                   .when_unset = "resnet50"}),
      row_for(&Options::pool, {.name = "pool",
                               .help = "How a backbone's last map is pooled",
                               .choices = pooling_names(),
                               .usual = "avg",
                               .when_unset = "avg; token for a ViT; gem for delf"}),
      row_for(&Options::head, {.name = "head",
                               .help = "The classifier",
                               .choices = head_names(),
                               .usual = "dense",
                               .when_unset = "dense; cosine for delf and arcface"}),
      row_for(
          &Options::dropout,
          {.name = "dropout",
           .help =
               "The share of features that is dropped before the head, and between mlp's layers",
           .usual = "0",
           .placeholder = "FRACTION",
           .least = 0,
           .most = 0.99}),
      row_for(&Options::hidden, {.name = "hidden",
                                 .help = "The widths of mlp's layers, comma-separated",
                                 .usual = "128"}),
      row_for(&Options::activation, {.name = "activation",
                                     .help = "What follows each of mlp's layers",
                                     .choices = {"relu", "elu", "selu", "gelu", "swish", "silu",
                                                 "sigmoid", "tanh", "softplus", "linear"},
                                     .usual = "relu"})};
}

Rows training_rows() {
  return {
      row_for(&Options::batch, {.name = "batch",
                                .help = "Examples in a step, over all replicas",
                                .when_unset = "32; 128 from scratch on 20,000 or more",
                                .foreign_names = {"batch_size"}}),
      row_for(
          &Options::epochs,
          {.name = "epochs", .help = "Passes over the data", .when_unset = "more for less data"}),
      row_for(&Options::freeze_epochs, {.name = "freeze_epochs",
                                        .help = "How many of the first epochs train the head alone",
                                        .usual = "0",
                                        .least = 0}),
      row_for(&Options::optimizer, {.name = "optimizer",
                                    .help = "The optimizer; sgd has a momentum of 0.9",
                                    .choices = optimizer_names(),
                                    .usual = "adam",
                                    .when_unset = "adam; adamw with a weight decay"}),
      row_for(&Options::lr, {.name = "lr",
                             .help = "The peak learning rate",
                             .when_unset = "by model and optimizer",
                             .placeholder = "RATE",
                             .least = 0,
                             .most = 1e30,
                             .foreign_names = {"learning_rate"}}),
      row_for(&Options::schedule,
              {.name = "schedule",
               .help = "How the rate changes over the steps",
               .choices = {"cosine", "constant", "one_cycle", "exponential", "step"},
               .usual = "cosine",
               .aliases = {{"cosine_decay", "cosine"},
                           {"exponential_decay", "exponential"},
                           {"step_decay", "step"}}}),
      row_for(&Options::weight_decay, {.name = "weight_decay",
                                       .help = "adamw's decay, on kernels alone",
                                       .least = 0,
                                       .most = 1000}),
      row_for(&Options::layer_decay,
              {.name = "layer_decay",
               .help = "The factor on the rate for each twelfth of the backbone, from the top down",
               .usual = "1",
               .placeholder = "FACTOR",
               .least = 0,
               .most = 1}),
      row_for(&Options::ema,
              {.name = "ema",
               .help = "Score and save a moving average of the weights, with this momentum",
               .usual = "0",
               .placeholder = "MOMENTUM",
               .least = 0,
               .most = 0.999999,
               .foreign_names = {"ema_momentum"}}),
      row_for(&Options::keep_best,
              {.name = "keep_best",
               .help = "End with the epoch that validates best; =false ends with the last",
               .usual = "false",
               .foreign_names = {"restore_best_weights", "save_best_only"}}),
      row_for(&Options::patience,
              {.name = "patience",
               .help = "Stop once so many epochs in a row have not validated better",
               .foreign_names = {"early_stopping"}}),
      row_for(&Options::loss,
              {.name = "loss",
               .help = "The loss",
               .choices = of_all_tasks(loss_names),
               .usual = "cross_entropy",
               .when_unset =
                   "cross_entropy, for tags its binary form; mse to regress; arcface for delf",
               .aliases = {{"bce", "binary_crossentropy"},
                           {"mean_squared_error", "mse"},
                           {"mean_absolute_error", "mae"}}}),
      row_for(&Options::label_smoothing,
              {.name = "label_smoothing",
               .help = "The share of each training label that is spread over all classes",
               .usual = "0",
               .placeholder = "FRACTION",
               .least = 0,
               .most = 1}),
      row_for(&Options::class_weight, {.name = "class_weight",
                                       .help = "balanced makes rare classes count for more",
                                       .choices = {"none", "balanced"},
                                       .usual = "none",
                                       .foreign_names = {"class_weights"}}),
      row_for(&Options::seed, {.name = "seed",
                               .help = "Keys the first weights, the order and all other chance",
                               .usual = "0",
                               .least = 0})};
}

Rows running_rows() {
  return {
      row_for(&RunningOptions::strategy, {.name = "strategy",
                                          .help = fmt::format("Where to run: {}", strategy_names),
                                          .when_unset = "cpu",
                                          .check = check_strategy_name,
                                          .role = Role::place,
                                          .foreign_names = {"device"}}),
      row_for(&RunningOptions::threads, {.name = "threads",
                                         .help = "Compute threads",
                                         .when_unset = "one for each core",
                                         .role = Role::shared}),
      row_for(&RunningOptions::precision,
              {.name = "precision",
               .help = "What matrices are multiplied in; auto is bf16 where the hardware has it",
               .choices = precision_names(),
               .when_unset = "f32; auto with a preset",
               .role = Role::fixed_in_scan}),
      row_for(&RunningOptions::exact,
              {.name = "exact",
               .help = "Give the same bits on any number of threads, replicas and ranks of CPUs",
               .role = Role::fixed_in_scan}),
      row_for(&Options::checkpoint_every, {.name = "checkpoint_every",
                                           .help = "How often to save all that a kill would lose",
                                           .usual = "5m",
                                           .role = Role::shared}),
      row_for(&Options::time_limit,
              {.name = "time_limit",
               .help = "Save and stop, so as to be resumed, before this time, such as 2h50m",
               .role = Role::shared}),
      row_for(&Options::overwrite,
              {.name = "overwrite",
               .help = "Start anew, in the place of a run that is in the folder",
               .role = Role::shared}),
      row_for(&RunningOptions::profile, {.name = "profile",
                                         .help = "Measure the time of each layer and op",
                                         .role = Role::shared}),
      row_for(&RunningOptions::deterministic,
              {.name = "deterministic",
               .help = "Make a GPU give the same bits in every rerun, which is slower",
               .role = Role::shared}),
      row_for(&RunningOptions::visible_devices,
              {.name = "visible_devices",
               .help = "The GPUs that may be used, counted from 0",
               .when_unset = "all",
               .least = 0,
               .most = 1023,
               .role = Role::shared}),
      row_for(&RunningOptions::memory_fraction, {.name = "memory_fraction",
                                                 .help = "The most of each GPU's memory to use",
                                                 .when_unset = "0.75",
                                                 .least = 0.01,
                                                 .most = 1,
                                                 .role = Role::shared}),
      row_for(&RunningOptions::preallocate,
              {.name = "preallocate",
               .help = "Take a GPU's memory at the start; =false takes it as it is needed",
               .when_unset = "true",
               .role = Role::shared})};
}

}  // namespace

const std::vector<OptionRow>& option_table() {
  static const Rows table = [] {
    const Named<Rows> groups = {{"Options", general_rows()},   {"What to learn", goal_rows()},
                                {data_group, data_rows()},     {"Model", model_rows()},
                                {"Training", training_rows()}, {"Running", running_rows()}};
    Rows all;
    for (const auto& [group, rows] : groups) {
      for (const OptionRow& row : rows) all.emplace_back(row).group = group;
    }
    return all;
  }();
  return table;
}

}  // namespace lockstep::recipes
