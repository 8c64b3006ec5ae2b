#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <iterator>
#include <limits>
#include <memory>
#include <string>
#include <vector>

#include "lockstep/array.hpp"
#include "lockstep/random.hpp"

#pragma GCC visibility push(default)

namespace lockstep::data {

/// A stage that makes one example from another. Several threads call it at once.
using Transform = std::function<Arrays(Arrays example)>;
/// The same with randomness, keyed by the dataset's seed, the pass and the example.
using RandomTransform = std::function<Arrays(Arrays example, Random& random)>;
/// Whether to keep an example. Several threads call it at once.
using Predicate = std::function<bool(const Arrays& example)>;

/// The length of a dataset that repeats for ever.
inline constexpr std::int64_t endless = std::numeric_limits<std::int64_t>::max();

/// A handle to the rows of one step. Nothing is decoded until it is read.
class Batch {
 public:
  /// The rows in the whole batch.
  [[nodiscard]] std::int64_t rows() const;
  /// Every feature, stacked along a new first axis.
  [[nodiscard]] Arrays read(Location where = Location::current()) const;
  /// One process's share. With n = ceil(rows() / parts), that is rows `part * n` up to
  /// `(part + 1) * n`, cut at rows(): perhaps none. Later batches of the pass are decoded ahead of
  /// time for the same share alone.
  [[nodiscard]] Arrays read_part(int part, int parts, Location where = Location::current()) const;
  /// Where a row came from, for messages: "train/03.tfrec: record 57". It reads nothing, so a
  /// bad example that was replaced keeps its own name.
  [[nodiscard]] std::string describe(std::int64_t row) const;

  /// Opaque.
  struct [[gnu::visibility("hidden")]] State;

 private:
  friend struct detail::Access;
  explicit Batch(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// One trip through a batched dataset. Worker threads decode ahead for as long as it lives.
class Pass {
 public:
  /// The number of batches, or `endless`.
  [[nodiscard]] std::int64_t size() const;
  /// Any batch, counted from 0: to resume, start in the middle.
  Batch operator[](std::int64_t position) const;

  /// For a range-based `for`.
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

  /// Opaque.
  struct [[gnu::visibility("hidden")]] State;

 private:
  friend struct detail::Access;
  explicit Pass(std::shared_ptr<State> state) : state_(std::move(state)) {}

  std::shared_ptr<State> state_;
};

/// For `Dataset::shuffle`.
struct ShuffleOptions {
  /// With a size, each example is drawn from that many of those next in line, as in tf.data. That
  /// keeps reads close together, but leaves sorted data nearly sorted. 0 shuffles all examples.
  std::int64_t buffer = 0;
};

/// For `Dataset::batch`.
struct BatchOptions {
  /// Leave out a last batch that is short.
  bool drop_remainder = false;
};

/// For `Dataset::prefetch`.
struct PrefetchOptions {
  /// Batches decoded ahead of the one in use. With 0, none are.
  int batches = 2;
  /// Worker threads; 0 is one for each core, or under MPI for each of this rank's share of them.
  int threads = 0;
};

/// Examples, as a plan of their order and a lazy getter. Each stage returns a new dataset. The
/// stream depends on the seed and the pass's number alone, never on threads or processes.
class Dataset {
 public:
  /// Applies a function to each example, when it is read and in parallel.
  [[nodiscard]] Dataset map(Transform transform, Location where = Location::current()) const;
  [[nodiscard]] Dataset map(RandomTransform transform, Location where = Location::current()) const;
  /// Keeps some examples. It reads all of them now, once, so put it before the costly stages. It
  /// cannot follow a shuffle or a random map.
  [[nodiscard]] Dataset filter(const Predicate& keep, Location where = Location::current()) const;
  /// Holds each example in memory once it has been read. It cannot follow a shuffle or a random
  /// map.
  [[nodiscard]] Dataset cache(Location where = Location::current()) const;
  /// Puts the examples in a new order in each pass.
  [[nodiscard]] Dataset shuffle(ShuffleOptions options = {},
                                Location where = Location::current()) const;
  /// Goes through the examples `count` times, shuffled and augmented anew each time.
  [[nodiscard]] Dataset repeat(std::int64_t count = endless,
                               Location where = Location::current()) const;
  /// Keeps the first `count` examples. After a shuffle, those differ in each pass.
  [[nodiscard]] Dataset take(std::int64_t count, Location where = Location::current()) const;
  /// Leaves out the first `count` examples. It cannot follow a shuffle: see `data::split`.
  [[nodiscard]] Dataset skip(std::int64_t count, Location where = Location::current()) const;
  /// Keeps examples `part`, `part + parts` and so on. Replicas need no sharding: they share
  /// batches.
  [[nodiscard]] Dataset shard(int part, int parts, Location where = Location::current()) const;
  /// Joins each example's features with those at the same position of `other`, which must be as
  /// long, or endless. The two are shuffled independently, so shuffle afterwards to keep pairs.
  [[nodiscard]] Dataset zip(const Dataset& other, Location where = Location::current()) const;
  /// These examples, then those of `other`.
  [[nodiscard]] Dataset concatenate(const Dataset& other,
                                    Location where = Location::current()) const;
  /// Groups examples into global batches: the size does not depend on the number of replicas.
  [[nodiscard]] Dataset batch(std::int64_t size, BatchOptions options = {},
                              Location where = Location::current()) const;
  /// After `batch`: applies a function to each whole batch, which must keep its number of rows.
  /// Under MPI every rank then decodes all rows, so that the results are those of one process.
  [[nodiscard]] Dataset map_batches(Transform transform,
                                    Location where = Location::current()) const;
  [[nodiscard]] Dataset map_batches(RandomTransform transform,
                                    Location where = Location::current()) const;
  /// Tunes the decoding ahead of time, which is on by default.
  [[nodiscard]] Dataset prefetch(PrefetchOptions options = {},
                                 Location where = Location::current()) const;
  /// Sets the seed of every shuffle and random stage, before or after this call. It starts as 0.
  [[nodiscard]] Dataset with_seed(std::uint64_t seed) const;

  /// The number of examples in a pass, whether or not they are batched, or `endless`. A
  /// remainder that `batch` drops does not count.
  [[nodiscard]] std::int64_t examples() const;
  /// The number of batches in a pass, or `endless`.
  [[nodiscard]] std::int64_t batches(Location where = Location::current()) const;
  /// The size given to `batch`, or 0.
  [[nodiscard]] std::int64_t batch_size() const;
  /// One example of pass 0, for a look at its features, dtypes and shapes.
  [[nodiscard]] Arrays example(std::int64_t position, Location where = Location::current()) const;
  /// One feature of every example of pass 0, stacked, such as the labels. Before any `map`, an
  /// ImageSet knows those without reading an image.
  [[nodiscard]] Array column(const std::string& feature,
                             Location where = Location::current()) const;
  /// The batches of one epoch. Its number keys the order and the augmentation.
  [[nodiscard]] Pass pass(std::int64_t number, Location where = Location::current()) const;
  /// Under `skip_bad_records`: what was wrong with each example of the source that this process has
  /// skipped so far.
  [[nodiscard]] std::vector<std::string> skipped() const;

  /// Opaque.
  struct [[gnu::visibility("hidden")]] State;

 private:
  friend struct detail::Access;
  explicit Dataset(std::shared_ptr<const State> state) : state_(std::move(state)) {}

  std::shared_ptr<const State> state_;
};

/// An example for each row of the arrays, which must have equally many.
Dataset arrays(Arrays features, Location where = Location::current());

/// For `tfrecords` and `from_function`.
struct SourceOptions {
  /// Go on past an example that is damaged, or for which a later `map` throws an Error of the kind
  /// `bad_data`, and count it in `Dataset::skipped`. In a batch another example stands in for it;
  /// `filter`, `evaluate` and `predict` leave it out. A bug in a `map` still reaches the caller.
  bool skip_bad_records = false;
};

/// Your own source: `get(i)` makes example i, the same one each time. Several threads call it at
/// once.
Dataset from_function(std::int64_t count, std::function<Arrays(std::int64_t position)> get,
                      SourceOptions options = {}, Location where = Location::current());

/// `tf.train.Example` records from a file, a glob or a folder, plain or compressed, with checksums
/// verified. Features are `bytes`, `f32` or `i64`; a list of one value is a scalar.
Dataset tfrecords(const std::string& pattern, SourceOptions options = {},
                  Location where = Location::current());

/// A stage that gives a record's feature a dtype and a shape. One string is taken as the elements'
/// little-endian memory; a list of numbers is cast.
Transform decode_raw(std::string feature, DType dtype, Shape shape,
                     Location where = Location::current());

/// For `images`.
struct ImageOptions {
  /// The features of a record, or columns of a CSV file, that hold these. Each is found by itself
  /// where that is unambiguous. Folders and IDX files have none to choose from, and ignore them.
  std::string image{};
  std::string label{};
  std::string id{};
  /// False passes over any labels, as prediction does.
  bool labelled = true;
  /// A training set's classes, so that this set gets the same numbers. Another label is an error.
  std::vector<std::string> classes{};
  /// For several heads, in the place of `label` and `classes`: features or columns, each with a
  /// training set's classes or an empty list. Each becomes an `i32` feature of its own name.
  Named<std::vector<std::string>> labels{};
  /// Further features or columns to hand on as they are, such as the group of a split.
  std::vector<std::string> keep{};
  /// `{height, width, channels}` of records that hold bare pixels and do not state their size.
  Shape raw_shape{};
  /// As in SourceOptions.
  bool skip_bad_records = false;
  /// The folder that holds a list's images, if it is not found by itself.
  std::string images{};
  /// Features or columns that are never taken for the image, the label or the id.
  std::vector<std::string> ignore{};
};

/// Images in one layout, wherever they came from.
struct ImageSet {
  /// Features: "image", encoded or as pixels, to be put through `image::decode`; "id", a string;
  /// and where labelled "label", an `i32` position in `classes`.
  Dataset dataset;
  /// Labels as the data spells them, in numeric or else alphabetical order. Empty if not labelled.
  std::vector<std::string> classes;
  /// What the data calls its label: a feature, a column, or else "label".
  std::string label_name;
  /// The classes of each label in the dataset: of "label", or else of those that the options list.
  Named<std::vector<std::string>> labels{};
};

/// Opens TFRecords (a file, a glob or a folder), a folder of class folders or of images, one
/// image, a file that lists images, or an IDX image file with its label file beside it. Of a folder
/// that holds several splits it takes the training one, or given `classes` the validation one, and
/// says so. A glob such as "folder/*" is read as it stands.
ImageSet images(const std::string& path, const ImageOptions& options = {},
                Location where = Location::current());

/// The ways in which data is stored. `data::table` opens the last, and `data::images` the others.
enum class Layout : std::uint8_t { tfrecords, image_files, image_list, idx, table };

/// What a path holds, by the contents of its files.
Layout layout_of(const std::string& path, Location where = Location::current());

}  // namespace lockstep::data

#pragma GCC visibility pop
