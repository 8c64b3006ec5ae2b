// The format: an 8-byte length, a JSON header of that length, then the entries' bytes, end to end.

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "core/call_site.hpp"
#include "core/fail.hpp"
#include "core/types.hpp"
#include "io/endian.hpp"
#include "io/file.hpp"
#include "io/foreign_formats.hpp"
#include "lockstep/files.hpp"

namespace lockstep {
namespace {

using Json = nlohmann::json;

constexpr std::int64_t length_size = 8;
constexpr std::uint64_t largest_header = 100'000'000;  // the format's own limit
constexpr std::size_t most_entries = 65'536;
constexpr std::string_view metadata_key = "__metadata__";

float from_f16(std::uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  float magnitude = fraction == 0 ? INFINITY : NAN;
  if (exponent == 0) {
    magnitude = static_cast<float>(fraction) * 0x1p-24f;
  } else if (exponent < 31) {
    magnitude = std::bit_cast<float>((exponent + 112) << 23 | fraction << 13);
  }
  return bits >> 15 != 0 ? -magnitude : magnitude;
}

float from_bf16(std::uint16_t bits) { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

template <class To, class From>
To by_cast(From value) {
  return static_cast<To>(value);
}

template <class To, class From, To (*convert)(From) = by_cast<To, From>>
void convert_all(const char* stored, Array& array) {
  for (To& value : array.mutable_values<To>()) {
    value = convert(io::load_little_endian<From>(stored));
    stored += sizeof(From);
  }
}

/// One of the format's element types.
struct Encoding {
  std::string_view name;
  std::int64_t size;
  DType dtype;
  void (*convert)(const char* stored, Array& array);  ///< null where the bytes are the same
};

/// The first encoding of each dtype is the one that is written.
constexpr Encoding encodings[] = {
    {"F32", 4, f32, nullptr},
    {"I32", 4, i32, nullptr},
    {"U32", 4, u32, nullptr},
    {"U8", 1, u8, nullptr},
    {"I64", 8, i64, nullptr},
    {"BOOL", 1, boolean, convert_all<bool, std::uint8_t>},
    {"F16", 2, f32, convert_all<float, std::uint16_t, from_f16>},
    {"BF16", 2, f32, convert_all<float, std::uint16_t, from_bf16>},
    {"F64", 8, f32, convert_all<float, double>},
    {"I8", 1, i32, convert_all<std::int32_t, std::int8_t>},
    {"I16", 2, i32, convert_all<std::int32_t, std::int16_t>},
    {"U16", 2, i32, convert_all<std::int32_t, std::uint16_t>},
};

/// Offsets count from the end of the header.
struct Entry {
  std::string name;
  const Encoding* encoding;
  Shape shape;
  std::int64_t begin;
  std::int64_t end;
};

std::vector<std::int64_t> sizes_in(const Json& fields, const char* key, const std::string& name) {
  const auto is_size = [](const Json& value) {
    return value.is_number_unsigned() && value.get<std::int64_t>() >= 0;
  };
  const auto list = fields.find(key);
  if (list == fields.end() || !list->is_array() ||
      !std::all_of(list->begin(), list->end(), is_size)) {
    fail("\"{}\" has no valid {}.", name, key);
  }
  return list->get<std::vector<std::int64_t>>();
}

Entry parse_entry(const std::string& name, const Json& fields) {
  const auto dtype = fields.find("dtype");
  if (dtype == fields.end() || !dtype->is_string()) fail("\"{}\" has no dtype.", name);
  const auto& spelling = dtype->get_ref<const std::string&>();
  const Encoding* encoding = std::ranges::find(encodings, spelling, &Encoding::name);
  if (encoding == std::end(encodings)) {
    fail("\"{}\" has the dtype {}, which Lockstep does not read.", name, spelling);
  }
  Shape shape = sizes_in(fields, "shape", name);
  const std::vector<std::int64_t> offsets = sizes_in(fields, "data_offsets", name);
  const std::int64_t span = offsets.size() == 2 ? offsets[1] - offsets[0] : -1;
  if (span < 0 || span % encoding->size != 0 || span / encoding->size != shape.elements()) {
    fail("the offsets of \"{}\" do not fit {}{}.", name, spelling, to_string(shape));
  }
  return {name, encoding, std::move(shape), offsets[0], offsets[1]};
}

/// The entries in the header's own order.
std::vector<Entry> parse_header(const std::string& text) {
  std::vector<std::string> names;
  const auto note_name = [&](int depth, Json::parse_event_t event, Json& parsed) {
    if (depth > 3) fail("its header is nested too deeply.");
    if (depth == 1 && event == Json::parse_event_t::key) names.push_back(parsed);
    if (names.size() > most_entries) {
      fail("it has more than the limit of {} entries.", with_commas(most_entries));
    }
    return true;
  };
  const Json header = Json::parse(text, note_name, /*allow_exceptions=*/false);
  if (!header.is_object()) fail("its header is not a JSON object.");
  if (header.size() != names.size()) fail("its header holds a name twice.");
  std::vector<Entry> entries;
  for (const std::string& name : names) {
    if (name != metadata_key) entries.push_back(parse_entry(name, header[name]));
  }
  return entries;
}

/// Entries must tile the data. That bounds what is allocated by the size of the file.
void check_layout(const std::vector<Entry>& entries, std::int64_t data_size) {
  std::vector<std::pair<std::int64_t, std::int64_t>> spans;
  spans.reserve(entries.size());
  for (const Entry& entry : entries) spans.emplace_back(entry.begin, entry.end);
  std::ranges::sort(spans);
  std::int64_t covered = 0;
  for (const auto& [begin, end] : spans) {
    if (begin != covered) fail("its entries overlap or leave a gap.");
    covered = end;
  }
  if (covered != data_size) {
    fail("it is {} ({} bytes of data expected, {} found).",
         covered > data_size ? "cut short" : "too long", with_commas(covered),
         with_commas(data_size));
  }
}

void read_exactly(const io::InputFile& file, std::int64_t offset, std::span<char> into) {
  if (file.read_at(offset, into) != into.size()) fail("it is cut short.");
}

Array read_entry(const io::InputFile& file, std::int64_t data_start, const Entry& entry) {
  Array array(entry.encoding->dtype, entry.shape);
  if (entry.encoding->convert == nullptr) {
    const std::span<std::byte> memory = array.mutable_memory();
    read_exactly(file, data_start + entry.begin,
                 {reinterpret_cast<char*>(memory.data()), memory.size()});
  } else {
    std::string stored(entry.end - entry.begin, '\0');
    read_exactly(file, data_start + entry.begin, stored);
    entry.encoding->convert(stored.data(), array);
  }
  return array;
}

Arrays read_entries(const io::InputFile& file, std::int64_t file_size) {
  char start[length_size + 1];
  read_exactly(file, 0, start);
  const auto length = io::load_little_endian<std::uint64_t>(start);
  if (start[length_size] != '{') {
    std::string head(io::format_head_size, '\0');
    head.resize(file.read_at(0, head));
    io::refuse_foreign_format("it is in another format. It", head);
    fail("it is in another format.");
  }
  if (length > largest_header) {
    fail("its header claims {} bytes, and the limit is {}.", length, with_commas(largest_header));
  }
  const std::int64_t data_start = length_size + static_cast<std::int64_t>(length);
  if (data_start > file_size) fail("it is cut short within its header.");

  std::string header(length, '\0');
  read_exactly(file, length_size, header);
  const std::vector<Entry> entries = parse_header(header);
  check_layout(entries, file_size - data_start);
  Arrays arrays;
  for (const Entry& entry : entries) arrays.set(entry.name, read_entry(file, data_start, entry));
  return arrays;
}

std::string json_name(const std::string& name) {
  if (name == metadata_key) fail("safetensors keeps the name \"{}\" for itself.", name);
  try {
    return Json(name).dump();
  } catch (const Json::exception&) {
    fail("the name \"{}\" is not UTF-8, as safetensors needs it to be.", name);
  }
}

std::string header_entry(const std::string& name, const Array& array, std::size_t offset) {
  return fmt::format(R"({}:{{"dtype":"{}","shape":{},"data_offsets":[{},{}]}})", json_name(name),
                     std::ranges::find(encodings, array.dtype(), &Encoding::dtype)->name,
                     to_string(array.shape()), offset, offset + array.memory().size());
}

}  // namespace

Arrays read_safetensors(const std::filesystem::path& path, Location where) {
  const CallSite site(where);
  const io::InputFile file(path);
  const std::int64_t size = file.size();
  try {
    const ErrorSubject in_file("", ErrorKind::bad_data);
    return read_entries(file, size);
  } catch (const Error& error) {
    fail_from(error, "cannot read {} as safetensors: {}", Subject(path.string()), error.problem(),
              Hint("Copy the file again, or save it as safetensors."));
  }
}

void write_safetensors(const std::filesystem::path& path, const Arrays& arrays, Location where) {
  const CallSite site(where);
  for (const auto& [name, array] : arrays) {
    if (array.dtype() == bytes) {
      fail(ErrorKind::wrong_type, "\"{}\" holds strings, which safetensors cannot store.", name);
    }
  }
  // The header keeps the caller's order. The data goes widest first, so that a reader that maps the
  // file finds every entry aligned.
  std::vector<std::string> described(arrays.size());
  std::vector<std::span<const std::byte>> data;
  std::size_t offset = 0;
  for (const std::size_t width : {8, 4, 1}) {
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      const auto& [name, array] = arrays.begin()[i];
      if (element_size(array.dtype()) != width) continue;
      described[i] = header_entry(name, array, offset);
      offset += data.emplace_back(array.memory()).size();
    }
  }
  std::string header = "{";
  for (const std::string& entry : described) header += (header.size() > 1 ? "," : "") + entry;
  header += '}';
  header.resize((header.size() + 7) / 8 * 8, ' ');

  io::OutputFile file(path);
  const std::uint64_t length = header.size();
  file.append({reinterpret_cast<const char*>(&length), sizeof length});
  file.append(header);
  for (const auto& part : data) {
    file.append({reinterpret_cast<const char*>(part.data()), part.size()});
  }
  file.commit();
}

}  // namespace lockstep
