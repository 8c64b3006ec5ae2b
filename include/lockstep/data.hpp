#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iterator>
#include <memory>
#include <string>
#include <vector>

#include "lockstep/array.hpp"
#include "lockstep/random.hpp"

namespace lockstep::data {

/// A stage that makes one example from another. Several threads call it at once.
using Transform = std::function<Arrays(Arrays example)>;
/// The same with randomness, keyed by the dataset's seed, the pass and the example.
using RandomTransform = std::function<Arrays(Arrays example, Random& random)>;

/// A handle to the rows of one step. Nothing is decoded until it is read.
class Batch {
 public:
  struct State;
  explicit Batch(std::shared_ptr<State> state) : state_(std::move(state)) {}

  /// The rows in the whole batch.
  [[nodiscard]] std::int64_t rows() const;
  /// Every feature, stacked along a new first axis.
  [[nodiscard]] Arrays read(Location where = Location::current()) const;
  /// One process's share. With n = ceil(rows() / parts), that is rows `part * n` up to
  /// `(part + 1) * n`, cut at rows(): perhaps none. Later batches of the pass are decoded ahead of
  /// time for the same share alone.
  [[nodiscard]] Arrays read_part(int part, int parts, Location where = Location::current()) const;
  /// Where a row came from, for messages: "train/03.tfrec: record 57".
  [[nodiscard]] std::string describe(std::int64_t row) const;

 private:
  std::shared_ptr<State> state_;
};

/// One trip through a batched dataset. Worker threads decode ahead for as long as it lives.
class Pass {
 public:
  struct State;
  explicit Pass(std::shared_ptr<State> state) : state_(std::move(state)) {}

  /// The number of batches.
  [[nodiscard]] std::int64_t size() const;
  Batch operator[](std::int64_t position) const;

  class Iterator {
   public:
    Iterator(const Pass& pass, std::int64_t position) : pass_(&pass), position_(position) {}
    Batch operator*() const { return (*pass_)[position_]; }
    Iterator& operator++() {
      ++position_;
      return *this;
    }
    bool operator==(const Iterator&) const = default;

   private:
    const Pass* pass_;
    std::int64_t position_;
  };
  [[nodiscard]] Iterator begin() const { return {*this, 0}; }
  [[nodiscard]] Iterator end() const { return {*this, size()}; }

 private:
  std::shared_ptr<State> state_;
};

struct BatchOptions {
  /// Leave out a last batch that is short.
  bool drop_remainder = false;
};

struct PrefetchOptions {
  /// Batches decoded ahead of the one in use. With 0, none are.
  int batches = 2;
  /// Worker threads; 0 is one for each core.
  int threads = 0;
};

/// Examples, as a plan of their order and a lazy getter. Each stage returns a new dataset. The
/// stream depends on the seed and the pass's number alone, never on threads or processes.
class Dataset {
 public:
  struct State;
  explicit Dataset(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  /// Applies a function to each example, when it is read and in parallel.
  [[nodiscard]] Dataset map(Transform transform, Location where = Location::current()) const;
  [[nodiscard]] Dataset map(RandomTransform transform, Location where = Location::current()) const;
  /// Puts all examples in a new order in each pass.
  [[nodiscard]] Dataset shuffle(Location where = Location::current()) const;
  /// Keeps the first `count` examples.
  [[nodiscard]] Dataset take(std::int64_t count, Location where = Location::current()) const;
  /// Groups examples into global batches: the size does not depend on the number of replicas.
  [[nodiscard]] Dataset batch(std::int64_t size, BatchOptions options = {},
                              Location where = Location::current()) const;
  /// Tunes the decoding ahead of time, which is on by default.
  [[nodiscard]] Dataset prefetch(PrefetchOptions options = {},
                                 Location where = Location::current()) const;
  /// Sets the seed of every shuffle and random stage, before or after this call. It starts as 0.
  [[nodiscard]] Dataset with_seed(std::uint64_t seed) const;

  /// The number of examples in a pass, whether or not they are batched. A remainder that
  /// `batch` drops does not count.
  [[nodiscard]] std::int64_t examples() const;
  /// The size given to `batch`, or 0.
  [[nodiscard]] std::int64_t batch_size() const;
  /// One example of pass 0, for a look.
  [[nodiscard]] Arrays example(std::int64_t position, Location where = Location::current()) const;
  /// The batches of one epoch.
  [[nodiscard]] Pass pass(std::int64_t number = 0, Location where = Location::current()) const;

 private:
  std::shared_ptr<const State> state_;
};

/// An example for each row of the arrays, which must have equally many.
Dataset arrays(Arrays features, Location where = Location::current());

/// `tf.train.Example` records from a file, a glob or a folder, with checksums verified. Features
/// are `bytes`, `f32` or `i64`; a list of one value is a scalar.
Dataset tfrecords(const std::string& pattern, Location where = Location::current());

struct ImageOptions {
  /// The features of a record that hold these. Each is found by itself where that is unambiguous.
  /// Folders and IDX files have no features to choose from, and ignore them.
  std::string image{};
  std::string label{};
  std::string id{};
  /// False passes over any labels, as prediction does.
  bool labelled = true;
  /// A training set's classes, so that this set gets the same numbers. Another label is an error.
  std::vector<std::string> classes{};
};

/// Images in one layout, wherever they came from.
struct ImageSet {
  /// Features: "image", encoded or as pixels, to be put through `image::decode`; "id", a string;
  /// and where labelled "label", an `i32` position in `classes`.
  Dataset dataset;
  /// Labels as the data spells them, in numeric or else alphabetical order. Empty if not labelled.
  std::vector<std::string> classes;
  /// What the data calls its label: a record's feature, or else "label".
  std::string label_name;
};

/// Opens TFRecords (a file, a glob or a folder), a folder of class folders or of images, one
/// image, or an IDX image file with its label file beside it.
ImageSet images(const std::string& path, const ImageOptions& options = {},
                Location where = Location::current());

}  // namespace lockstep::data
