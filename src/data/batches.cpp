#include "data/batches.hpp"

#include <cstring>

#include "core/fail.hpp"
#include "core/types.hpp"

namespace lockstep::data {
namespace {

/// Makes an array of `count` rows. `locate(i)` gives an array and the number of the row-sized block
/// in it that is to be row i.
template <class Locate>
Array copy_rows(DType dtype, const Shape& row_shape, std::int64_t count, Locate locate) {
  Array result(dtype, row_shape.batched(count));
  const std::int64_t width = row_shape.elements();
  if (dtype == bytes) {
    std::string* to = result.mutable_values<std::string>().data();
    for (std::int64_t i = 0; i < count; ++i) {
      const auto [from, block] = locate(i);
      std::copy_n(from->template values<std::string>().data() + block * width, width,
                  to + i * width);
    }
    return result;
  }
  const std::size_t size = width * element_size(dtype);
  std::byte* to = result.mutable_memory().data();
  for (std::int64_t i = 0; size > 0 && i < count; ++i) {
    const auto [from, block] = locate(i);
    std::memcpy(to + i * size, from->memory().data() + block * size, size);
  }
  return result;
}

void check_alike(const Examples& examples, std::int64_t begin, std::span<const Arrays> rows,
                 std::int64_t row) {
  for (const auto& [name, expected] : rows.front()) {
    const Array* found = rows[row].find(name);
    if (found == nullptr || rows[row].size() != rows.front().size()) {
      fail("{} has the features {}, but {}, in the same batch, has {}.",
           Subject(examples.describe(begin + row)), quoted_list(rows[row].names()),
           examples.describe(begin), quoted_list(rows.front().names()),
           Hint("Add a map() that gives every example the same features."));
    }
    if (found->dtype() == expected.dtype() && found->shape() == expected.shape()) continue;
    const bool is_image =
        found->dtype() == u8 && expected.dtype() == u8 && expected.shape().rank() >= 2;
    fail("{}: \"{}\" is {}, but in {}, in the same batch, it is {}.",
         Subject(examples.describe(begin + row)), name, to_string(type_of(*found)),
         examples.describe(begin), to_string(type_of(expected)),
         is_image ? Hint("Resize the images before batch(): .map({}(\"{}\", {}{}, {}{})).",
                         in_language("image::decode", "image.decode"), name,
                         in_language("{.size = {", "size=("), expected.shape()[0],
                         expected.shape()[1], in_language("}}", ")"))
                  : Hint("Add a map() that pads, converts or erases this feature before batch()."));
  }
}

}  // namespace

Arrays stack(const Examples& examples, std::int64_t begin, std::span<const Arrays> rows) {
  if (rows.front().empty()) {
    fail("{} has no features.", Subject(examples.describe(begin)),
         Hint("Return the example from each map()."));
  }
  for (std::int64_t row = 1; row < std::ssize(rows); ++row) check_alike(examples, begin, rows, row);
  Arrays batch;
  for (const auto& feature : rows.front()) {
    const auto locate = [&](std::int64_t row) {
      return std::pair(rows[row].find(feature.first), 0);
    };
    batch.set(feature.first,
              copy_rows(feature.second.dtype(), feature.second.shape(), std::ssize(rows), locate));
  }
  return batch;
}

Arrays BatchPlan::staged(Arrays batch, Rows rows) const {
  for (std::size_t i = 0; i < stages.size(); ++i) {
    const CallSite site(stages[i].where);
    Random own = random.fork(i).fork(rows.begin);
    batch = (*stages[i].transform)(std::move(batch), own);
    if (batch.empty()) fail("a batch has no features.", Hint("Return the batch from each map()."));
    for (const auto& [name, feature] : batch) {
      if (feature.shape().rank() > 0 && feature.shape()[0] == rows.size()) continue;
      fail("a batch of {} rows was mapped to one whose \"{}\" is {}.", rows.size(), name,
           to_string(type_of(feature)), Hint("Give every feature a row for each example."));
    }
  }
  return batch;
}

Arrays gather(const Examples& examples, Rows rows) {
  std::vector<std::int64_t> sources(rows.size());
  for (std::int64_t i = 0; i < rows.size(); ++i) sources[i] = examples.table_row(rows.begin + i);
  // Shuffled rows of a large table are in no cache. Asked for together, they arrive together.
  for (const auto& [name, column] : *examples.table()) {
    if (column.dtype() == bytes) continue;
    const std::span<const std::byte> memory = column.memory();
    const std::size_t size = memory.size() / column.shape()[0];
    for (const std::int64_t source : sources) __builtin_prefetch(memory.data() + source * size);
  }
  Arrays batch;
  for (const auto& feature : *examples.table()) {
    const Array& column = feature.second;
    const auto locate = [&](std::int64_t row) { return std::pair(&column, sources[row]); };
    batch.set(feature.first, copy_rows(column.dtype(), column.shape().row(), rows.size(), locate));
  }
  return batch;
}

}  // namespace lockstep::data
